/** Follows docs/tutorial.md as a reader would, but on free ports. */

import { execFile } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { OUTSIDE, ROOT } from "../../support/built.ts";
import { runCli, startCli, wordsOf } from "../../support/cli.ts";
import { eventually } from "../../support/outbox.ts";
import { folderWith } from "../../support/stores.ts";

const TUTORIAL = readFileSync(join(ROOT, "docs/tutorial.md"), "utf8");

const squeezed = (text) => text.replace(/\s/g, "");

/** Spacing does not count, and `…` stands for anything. */
function expectShown(actual, shown) {
  const parts = squeezed(shown).split("…");
  const pattern = parts.map((part) => part.replace(/[^\w]/g, "\\$&")).join(".*");
  expect(squeezed(actual), actual).toMatch(new RegExp(`^${pattern}$`));
}

test("every example runs, and prints what the tutorial shows", { timeout: 180_000 }, async () => {
  const cwd = folderWith();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(ROOT, join(cwd, "node_modules/memql-outbound"));
  const listener = startCli(["listen", "--port", "0"], { cwd });
  const [, port] = await listener.waitFor(/127\.0\.0\.1:(\d+)/);
  const files = new Set([join(cwd, ".env")]);

  async function outputOf(command) {
    const words = wordsOf(command);
    if (words[0] === "node")
      return (await promisify(execFile)(process.execPath, words.slice(1), { cwd, env: OUTSIDE })).stdout;
    expect(words.splice(0, 2)).toEqual(["npx", "memql-outbound"]);
    if (words[0] === "listen") return listener.output.stderr;
    if (words[0] === "serve") {
      const node = startCli(words, { cwd, env: { MEMQL_HTTP_ADDRESS: "127.0.0.1:0" } });
      await node.waitFor(/started/);
      return node.output.stderr.replace(/(127\.0\.0\.1):\d+/g, "$1:8080");
    }
    const { stdout, stderr } = await runCli(words[0] === "init" ? [...words, "--port", port] : words, { cwd });
    return stderr + stdout;
  }

  function save(text) {
    const path = join(cwd, /^\/\/ (\S+)/.exec(text)[1]);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    files.add(path);
  }

  const follow = {
    memql: save,
    js: save,
    dotenv: (text) => appendFileSync(join(cwd, ".env"), text),
    text: (shown) => eventually(() => expectShown(listener.output.stdout, `…${shown}…`) ?? true),
    diff(text) {
      const [, before, after] = /^-(.*\n)\+(.*\n)$/.exec(text);
      const [path] = [...files].filter((file) => readFileSync(file, "utf8").includes(before));
      writeFileSync(path, readFileSync(path, "utf8").replace(before, after));
    },
    async console(text) {
      for (const step of text.split(/^\$ /m).slice(1)) {
        const [command, ...shown] = step.split("\n");
        expectShown(await outputOf(command), shown.join("\n"));
      }
    },
  };
  for (const [, kind, text] of TUTORIAL.replaceAll(":8765", `:${port}`).matchAll(/^```(\w+)\n(.*?)^```/gms)) {
    await follow[kind](text);
  }
});
