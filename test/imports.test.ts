import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "./support/stores.ts";

/** What the project's linter says of one import in one file. */
function lint(path, specifier) {
  const config = { ...JSON.parse(readFileSync("biome.json", "utf8")), $schema: undefined, vcs: undefined };
  const cwd = folderWith({ "biome.json": JSON.stringify(config), [path]: `export * from "${specifier}";\n` });
  const { status, stderr } = spawnSync(resolve("node_modules/.bin/biome"), ["lint", path], { cwd, encoding: "utf8" });
  return status === 0 ? "allowed" : stderr.includes("noRestrictedImports") ? "refused" : stderr;
}

test.each([
  ["dsl/a.ts", "../engine/op.ts", "refused"],
  ["dsl/check/a.ts", "../../outbound/states.ts", "refused"],
  ["dsl/a.ts", "node:net", "refused"],
  ["engine/sqlite/a.ts", "../../outbound/states.ts", "refused"],
  ["outbound/a.ts", "../test/support/stores.ts", "refused"],
  ["engine/a.ts", "../dsl/index.ts", "allowed"],
  ["outbound/a.ts", "../engine/op.ts", "allowed"],
])("%s importing %s is %s", (path, specifier, verdict) => {
  expect(lint(path, specifier)).toBe(verdict);
});
