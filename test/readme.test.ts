import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { runModule } from "./engine/support.ts";
import { receiving } from "./support/courier.ts";
import { folderWith } from "./support/stores.ts";

test("the README's pack and program deliver a webhook", async () => {
  const receiver = await receiving(200);
  const text = readFileSync("README.md", "utf8").replaceAll("https://warehouse.example", receiver.url);
  const block = (language) => new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "ms").exec(text)[1];
  const cwd = folderWith({ "packs/shop/orders.memql": block("memql") });
  expect(await runModule(block("js"), { cwd })).toEqual({ status: 0, stdout: "1\n", stderr: "" });
  expect(JSON.parse(String(receiver.requests[0].body))).toMatchObject({ type: "order.placed" });
});

const pages = ["README.md", "CONTRIBUTING.md", ...readdirSync("docs").map((name) => `docs/${name}`)];

test.each(pages.filter((page) => page.endsWith(".md")))("every link in %s leads to a file and a heading", (page) => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const links = [...readFileSync(page, "utf8").matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)];
  const broken = links.filter(([, file, anchor]) => {
    const path = file ? join(dirname(page), file) : page;
    if (anchor === undefined || !existsSync(path)) return !existsSync(path);
    const headings = [...readFileSync(path, "utf8").matchAll(/^#+ (.*)/gm)].map(([, heading]) => anchorOf(heading));
    return !headings.includes(anchor);
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
