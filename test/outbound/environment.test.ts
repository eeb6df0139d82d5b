import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadEnvironment } from "../../outbound/environment.ts";

function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), "memql-env-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

function load(content: string | Buffer, real = {}) {
  const folder = newFolder();
  writeFileSync(join(folder, ".env"), content);
  return loadEnvironment(folder, real);
}

const CLEAN = 'MEMQL_A=1\nMEMQL_B="two\nlines"\nMEMQL_C=\nMEMQL_D=Müller\n';

test.each([
  ["nothing odd", CLEAN],
  ["a BOM", `\uFEFF${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["no last line break", CLEAN.trim()],
  ["blank lines with spaces in them", CLEAN.replaceAll("MEMQL", "\n \t\nMEMQL")],
  ["tabs and spaces", CLEAN.replaceAll("MEMQL", "\tMEMQL").replaceAll("=", " =\t").replace("1", "1 ")],
  ["export", CLEAN.replaceAll("MEMQL", "export MEMQL")],
  ["comments", CLEAN.replaceAll("MEMQL", "# it's MEMQL_X=1\nMEMQL").replace("A=1", "A=1 # one")],
  ["a stray line", CLEAN.replaceAll("MEMQL", "[section]\nMEMQL")],
])("a file with %s", (_, content) => {
  expect(load(content)).toEqual({ MEMQL_A: "1", MEMQL_B: "two\nlines", MEMQL_C: "", MEMQL_D: "Müller" });
});

test("a JSON credential keeps its quotes and escapes, bare or in single quotes", () => {
  const json = JSON.stringify({ username: "a b", privateKey: "line\nline=" });
  expect(load(`MEMQL_A=${json}\nMEMQL_B='${json}'`)).toEqual({ MEMQL_A: json, MEMQL_B: json });
});

test("the real environment wins", () => {
  expect(load("A=file\nB=file", { A: "real", B: undefined })).toEqual({ A: "real", B: "file" });
});

test("no file, or a folder of that name, adds nothing", () => {
  const folder = newFolder();
  expect(loadEnvironment(folder, {})).toEqual({});
  mkdirSync(join(folder, ".env"));
  expect(loadEnvironment(folder, {})).toEqual({});
});

test.each(["MEMQL_A=hunter#2", 'MEMQL_A="hunter', 'MEMQL_A="{"a":"hunter"}"', "MEMQL_A: hunter", "set MEMQL_A=hunter"])(
  "%s is refused by line, without its value",
  (line) => {
    expect(() => load(`OTHER=a#b\n${line}\n`)).toThrow(/^(?!.*hunter).*\.env:2: .*MEMQL_A.*$/);
  },
);

test.each([
  ["UTF-16", Buffer.from(`\uFEFF${CLEAN}`, "utf16le")],
  ["UTF-16 without a BOM", Buffer.from("MEMQL_A=1\n", "utf16le")],
  ["Latin-1", Buffer.from(CLEAN, "latin1")],
])("%s is refused rather than misread", (_, content) => {
  expect(() => load(content)).toThrow("UTF-8");
});
