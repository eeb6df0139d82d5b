import * as fc from "fast-check";
import { expect, test } from "vitest";
import { resultOf, type Type } from "../../dsl/check/types.ts";
import { equal, getKey, isMap, MemqlError, parseCall } from "../../dsl/index.ts";
import { identity } from "../../dsl/runtime/compare.ts";
import { FUNCTIONS } from "../../dsl/runtime/functions.ts";
import { METHODS } from "../../dsl/runtime/methods.ts";
import { diagnosticsOf, evaluate, loadAlone, shop } from "./support.ts";

/** `FUZZ=20 npx vitest run test/dsl/properties` runs twenty times as long, with other seeds. */
const effort = Number(process.env.FUZZ ?? 1);
const runs = (count: number) => ({ seed: 20 + effort, numRuns: count * effort });
const timeout = 60_000 * effort;

const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(fc.constantFrom(null, true, false, "", 0, 0.5), fc.integer(), fc.string({ unit: "binary", maxLength: 4 })),
    fc.array(tie("json"), { maxLength: 3 }),
    fc.dictionary(fc.constantFrom("a", "b", "1", "__proto__"), tie("json"), { maxKeys: 3 }),
  ),
}));

const ATOMS = 'nil true false 0 1 -2 0.5 "" "a" "P1D" "program" now [] {} [1,2] ["b","a"] args.absent args.value'.split(
  " ",
);
const OPERATORS = "|| && == != < <= > >= in startsWith ?? + - * / %".split(" ");

function expressions(depth: number, names: string[] = []): fc.Arbitrary<string> {
  const atom = fc.constantFrom(...ATOMS, ...names, ...names, ...names);
  if (depth === 0) return atom;
  const inner = expressions(depth - 1, names);
  const body = expressions(depth - 1, ["x"]);
  const written = (template: (...parts: string[]) => string, ...parts: fc.Arbitrary<string>[]) =>
    fc.tuple(...parts).map((found) => template(...found));
  const list = fc.oneof(
    inner,
    written((a, b) => `[${a}, ${b}]`, inner, inner),
  );
  const method = fc.constantFrom(...Object.keys(METHODS));
  return fc.oneof(
    atom,
    list,
    written((a, sign, b) => `(${a} ${sign} ${b})`, inner, fc.constantFrom(...OPERATORS), inner),
    written((a, b, c) => `(${a} ? ${b} : ${c})`, fc.constantFrom("true", "false"), inner, inner),
    written((a, b) => `{ a: ${a}, b: ${b} }`, inner, inner),
    written((a, access) => `(${a})${access}`, inner, fc.constantFrom(".a", ".?b")),
    written(
      (name, a) => `${name}(${a})`,
      fc.constantFrom(...FUNCTIONS.keys(), "!", "-"),
      fc.array(inner, { minLength: 1, maxLength: 2 }).map(String),
    ),
    written(
      (a, name, b) => `(${a}).${name}(${b})`,
      list,
      method,
      fc.oneof(
        fc.constant(""),
        inner,
        body.map((b) => `x => ${b}`),
      ),
    ),
    written((a, b, c) => `(${a}).reduce(${b}, (x, y) => ${c})`, list, inner, body),
  );
}

function conforms(value, type: Type): boolean {
  if (type.kind === "any") return true;
  if (value === undefined || value === null) return (value === null ? type.nil : type.absent) === true;
  if (type.kind === "list") return Array.isArray(value) && value.every((item) => conforms(item, type.item));
  if (type.kind !== "map")
    return typeof value === { bool: "boolean", number: "number", string: "string", datetime: "string" }[type.kind];
  return isMap(value) && [...(type.fields ?? [])].every(([key, field]) => conforms(getKey(value, key), field));
}

test("an expression is refused, fails at a place, or gives a value of the inferred type", { timeout }, async () => {
  let values = 0;
  const property = fc.property(expressions(3), json, (expression, value) => {
    let result;
    try {
      result = evaluate(expression, { absent: undefined, value });
    } catch (error) {
      expect(error).toBeInstanceOf(MemqlError);
      expect(error.message).toMatch(/^shop\.memql:\d+:\d+: /);
      return;
    }
    values++;
    const logic = loadAlone(`logic a { args { absent any, value any }\nreturn (${expression}) }`).callables.get("a");
    expect(conforms(result, resultOf(logic))).toBe(true);
  });
  await fc.assert(property, runs(1000));
  expect(values).toBeGreaterThan(200);
});

const WORDS = shop.match(/"[^"\n]*"|\w+|\s+|./g);
const NOISE = [
  ...new Set(WORDS),
  ...'""" /* */ \\ \0 \ud800 é use switch case default for in else on error 1e999 __proto__'.split(" "),
];

test("a damaged pack gives a program or located diagnostics", { timeout }, async () => {
  const edit = fc.tuple(fc.nat(WORDS.length), fc.nat(3), fc.array(fc.constantFrom(...NOISE), { maxLength: 3 }));
  const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 4 }), (edits) => {
    const text = edits.reduce((words, [at, count, added]) => words.toSpliced(at, count, ...added), WORDS).join("");
    const lines = text.split("\n");
    for (const { line, column, sourceLine, message } of diagnosticsOf(text)) {
      expect(sourceLine).toBe(lines[line - 1].trimEnd());
      expect(column).toBeLessThanOrEqual(lines[line - 1].length + 1);
      expect(message).not.toMatch(/undefined|\[object|<line>|<end>/);
    }
  });
  await fc.assert(property, runs(150));
});

test("noise gives diagnostics as a pack, and a clear refusal as a call", { timeout }, async () => {
  const noise = fc.oneof(fc.string({ unit: "binary" }), fc.string({ unit: fc.constantFrom(...NOISE), size: "medium" }));
  const property = fc.property(noise, fc.constantFrom("", "logic a {\n", "concept a {\n"), (text, head) => {
    expect(diagnosticsOf(`${head}${text}\n}}`, loadAlone).length).toBeGreaterThanOrEqual(text.includes("{") ? 0 : 1);
    expect(() => parseCall(`f(${text}\n(`)).toThrow(MemqlError);
  });
  await fc.assert(property, runs(500));
});

test("JSON is a literal, in a pack and on the command line, and survives toJson and parseJson", {
  timeout,
}, async () => {
  const property = fc.property(json, (value) => {
    const text = JSON.stringify(value);
    const literal = text.replace(/("(?:\\.|[^"\\])*")|null/g, (_, string) => string ?? "nil");
    expect(evaluate(`toJson(parseJson(toJson(${literal})))`)).toBe(text);
    expect(JSON.stringify(parseCall(`f(a: ${literal})`).args.a)).toBe(text);
  });
  await fc.assert(property, runs(200));
});

test("== is symmetric, and agrees with what distinct and groupBy take for the same", { timeout }, async () => {
  const property = fc.property(json, json, (a, b) => {
    expect([equal(b, a), identity(a) === identity(b), equal(a, a)]).toEqual([equal(a, b), equal(a, b), true]);
  });
  await fc.assert(property, runs(2000));
});
