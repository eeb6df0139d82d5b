import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { root, runModule } from "../engine/support.ts";
import { receiving } from "../support/courier.ts";
import { outboxOn } from "../support/outbox.ts";
import { folderWith, postgres, sqlite } from "../support/stores.ts";

const read = (path: string) => readFileSync(join(root, path), "utf8");

describe.each(["library", "deployment"])("docs/%s.md", (page) => {
  const examples = [...read(`docs/${page}.md`).matchAll(/^```js\n(.*?)^```/gms)].map(([, code]) => code);

  for (const [index, code] of examples.entries()) {
    const onPostgres = code.includes("MEMQL_DATABASE_DSN");

    test.skipIf(onPostgres && !postgres)(`example ${index + 1} prints what its comments say, and exits`, async () => {
      const receiver = await receiving(200);
      const shop = read("packs/shop/orders.memql").replace("https://hooks.internal.example", receiver.url);
      const env = {
        MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url,
        MEMQL_DATABASE_DSN: onPostgres ? await postgres.create() : undefined,
      };
      const stdout = [...code.matchAll(/console\.log\(.*\); \/\/ (.*\n)/g)].map(([, line]) => line).join("");
      const cwd = folderWith({ "packs/shop/orders.memql": shop });
      expect(await runModule(code, { cwd, env })).toEqual({ status: 0, stdout, stderr: "" });
    });
  }
});

test("docs/library.md names every operation and every error code", async () => {
  const { operations } = await outboxOn(sqlite);
  const codes = [...read("dsl/errors.ts").matchAll(/\| "(\w+)"/g)].map(([, code]) => code);
  const page = read("docs/library.md");
  expect([...Object.keys(operations), ...codes].filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});
