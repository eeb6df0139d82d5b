import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { loadProgram, readPacks } from "../../dsl/index.ts";
import { parseFile } from "../../dsl/syntax/parse.ts";
import { folderWith } from "../support/stores.ts";
import { load, shop, sourcesOf } from "./support.ts";

vi.mock("../../dsl/syntax/parse.ts", { spy: true });

describe("a packs folder", () => {
  test("has a pack in each subfolder, with files at any depth, each read once", () => {
    const folder = folderWith({
      "shop/b.memql": "b",
      "shop/deep/A.MEMQL": "a",
      "shop/.b.memql": "an editor's copy",
      "shop/notes.txt": "",
      "e-invoices/c.memql": "c",
      "README.md": "",
    });
    symlinkSync(join(folder, "shop"), join(folder, "shop/loop"));
    expect(readPacks(folder).map(({ pack, text }) => `${pack} ${text}`)).toEqual(["e-invoices c", "shop b", "shop a"]);
  });

  test.each([
    [{ "a.memql": "" }, "move it into a subfolder"],
    [{ "my shop/a.memql": "" }, "rename the folder"],
    [{ "shop/a.memql": Buffer.from("\ufeffconcept a { }", "utf16le") }, "save it again with the encoding UTF-8"],
    [{ "shop/a.memql": Buffer.from("// café", "latin1") }, "save it again with the encoding UTF-8"],
  ])("%# is refused", (files, fix) => {
    expect(() => readPacks(folderWith(files))).toThrow(fix);
  });

  test("must exist", () => {
    expect(() => readPacks(join(folderWith({}), "packs"))).toThrow("there is no packs folder");
  });
});

describe("a file gives the same program", () => {
  const clean = `${shop}\nlogic letter {\n  return """\n    Dear\n    you\n  """\n}\n`;
  const meaningOf = (text: string) => {
    const [source] = readPacks(folderWith({ "shop/a.memql": text }));
    const { callables, automations } = load(source.text);
    return JSON.stringify([...callables, ...automations], (key, value) =>
      key === "at" || key === "source" ? 0 : value,
    );
  };

  test.each([
    ["with a BOM", `\ufeff${clean}`],
    ["with CRLF", clean.replaceAll("\n", "\r\n")],
    ["with CR", clean.replaceAll("\n", "\r")],
    ["with tabs", clean.replaceAll("  ", "\t")],
    ["with no indentation", clean.replace(/^ +/gm, "")],
    ["with no last line break", clean.trimEnd()],
    ["with blank lines, spaces and comments", clean.replace(/([{},)])\n/g, "$1 \u00a0// note\n \n\n")],
    ["with braces on lines of their own", clean.replaceAll(" {\n", "\n{\n")],
  ])("%s", (_, text) => {
    expect(meaningOf(text)).toBe(meaningOf(clean));
  });
});

describe("the cache of parsed files", () => {
  const loadWith = (cache: string, text = "logic a { return 1 }") => {
    vi.mocked(parseFile).mockClear();
    const { body } = loadProgram({ sources: sourcesOf(text), cache }).callables.get("a");
    return { value: body[0].value.value, parses: vi.mocked(parseFile).mock.calls.length };
  };

  test("spares the parser until the text changes", () => {
    const cache = folderWith({});
    expect(loadWith(cache)).toEqual({ value: 1, parses: 1 });
    expect(loadWith(cache)).toEqual({ value: 1, parses: 0 });
    expect(loadWith(cache, "logic a { return 2 }")).toEqual({ value: 2, parses: 1 });
  });

  test("is not believed when it is damaged", () => {
    const cache = folderWith({});
    loadWith(cache);
    const path = join(cache, readdirSync(cache)[0]);
    writeFileSync(path, readFileSync(path, "utf8").replace('"value":1', '"value":7'));
    expect(loadWith(cache)).toEqual({ value: 1, parses: 1 });
  });

  test("may be impossible to write", () => {
    expect(loadWith(join(folderWith({ file: "" }), "file/cache"))).toEqual({ value: 1, parses: 1 });
  });
});
