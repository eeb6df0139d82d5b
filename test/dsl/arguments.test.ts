import { describe, expect, test } from "vitest";
import { compileArguments, parseCall } from "../../dsl/index.ts";
import { loadAlone } from "./support.ts";

const check = (fields: string, input: unknown) =>
  compileArguments(loadAlone(`logic a { args { ${fields} } }`).callables.get("a").args, "a")(input);

describe("arguments", () => {
  test.each([
    ["datetime", "2030-01-31T10:00:00+01:00", "2030-01-31T09:00:00.000Z"],
    ["datetime", new Date(0), "1970-01-01T00:00:00.000Z"],
    ["string @minLength(1) @maxLength(1)", "😀", "😀"],
    ["int @minimum(1) @maximum(1)", 1, 1],
    ["[][]bool", [[true]], [[true]]],
    ["object", { a: undefined, b: [undefined] }, { b: [null] }],
    ["string", null, null],
  ])("%s takes %j", (type, given, kept) => {
    expect(check(`x ${type}`, { x: given })).toStrictEqual({ x: kept });
  });

  test.each([
    ["string!", undefined, "x is required"],
    ["string!", null, "it is nil"],
    ["string", 1, "must be a string"],
    ["string", "\ud800", "surrogate"],
    ["int", 1.5, "whole number"],
    ["int", 2 ** 53, "digits would be lost"],
    ["float", Number.NaN, "finite"],
    ["float @minimum(0)", -0.1, "at least 0"],
    ["bool", "true", "true or false"],
    ["datetime", "2030-02-30T00:00:00Z", "a time with its offset"],
    ["datetime", "2030-01-01T00:00:00", "a time with its offset"],
    ['enum("open")', "opn", "did you mean open?"],
    ["[]int", [1, "2"], "x[1] must be a whole number"],
    ["string @minLength(1)", "", "must not be empty"],
    ["[]int @maxLength(1)", [1, 2], "at most 1 items"],
    ['string @pattern("^a$")', "a\nb", "must match"],
    ["object", new Map(), "JavaScript Map"],
    ["any", { a: { b: () => 1 } }, "x.a.b is a function"],
  ])("%s refuses %j", (type, given, message) => {
    expect(() => check(`x ${type}`, { x: given })).toThrow(message);
  });

  test("an unknown one is refused with the nearest name", () => {
    expect(() => check("orderId string", { orderID: "a" })).toThrow("did you mean orderId?");
  });
});

describe("a call on the command line", () => {
  test.each([
    ["f", {}],
    [" mutation f( )\n", {}],
    [
      'f(a: -1.5, b: "x\\n", c: [true, nil,],\n d: { "k 1": { e: false } })',
      { a: -1.5, b: "x\n", c: [true, null], d: { "k 1": { e: false } } },
    ],
  ])("%s", (text, args) => {
    expect(parseCall(text)).toEqual({ name: "f", args });
  });

  test("keeps keys as written", () => {
    const written = '{"b":1,"2":2,"__proto__":3}';
    expect(JSON.stringify(parseCall(`f(a: ${written})`).args.a)).toBe(written);
  });

  test.each([
    ["", "call:1:1: write a call as"],
    ["f(1)", "call:1:3: expected name: value"],
    ["f(a: open)", 'call:1:6: expected a value: a "string" in double quotes'],
    ["f(a: 'x')", "call:1:6: strings take double quotes"],
    ["f(a: 1 b: 2)", "call:1:8: expected a comma or )"],
    ["f(a: 1", "call:1:7: expected a comma or )"],
    ["f(a: 1, a: 2)", "call:1:9: a is given twice"],
    ["f(a: 12345678901234567890)", "digits would be lost"],
    ["f() g()", "call:1:5: write a call as"],
  ])("%s is refused", (text, message) => {
    expect(() => parseCall(text)).toThrow(message);
  });
});
