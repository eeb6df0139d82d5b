import { describe, expect, test } from "vitest";
import { FUNCTIONS } from "../../dsl/runtime/functions.ts";
import { METHODS } from "../../dsl/runtime/methods.ts";
import { evaluate, NOW } from "./support.ts";

const args = {
  none: undefined,
  one: 1,
  text: "1",
  at: "2030-01-31T10:00:00+01:00",
  lines: [{ sku: "b", n: 2 }, { sku: "a", n: 5 }, { sku: "b", n: 1 }, { sku: "c" }],
};

const OPERATORS = [
  ["1 + 2 * 3 - 4 / 2 % 3", 5],
  ["10 - 3 - 2", 5],
  ["-(1 + 2) * -args.one", 3],
  ["true || false && false", true],
  ["!true == false", true],
  ["args.none ?? 1 + 1 == 2", true],
  ["false ? 1 : true ? 2 : 3", 2],
  ["true ? false ? 1 : 2 : 3", 2],
  ["1 +\n 2\n + 3", 6],
  ['false && error("no")', false],
  ['[args.none == nil, nil == "", args.none == "", 0 == nil, [] == nil]', [true, true, true, false, false]],
  ['[args.none < 1, args.none >= 1, "" < "a", nil <= nil]', [false, false, false, false]],
  ['[1 == "1", args.one == args.text, args.one != args.text]', [false, false, true]],
  ["{ a: [1], b: nil } == { a: [1] }", true],
  ['"\\uffff" < "😀"', true],
  ["[args.at == now, args.at > now, now in [args.at]]", [true, false, true]],
  ['[args.none ?? 1, " " ?? 1, 0 ?? 1, false ?? 1, [] ?? 1]', [1, 1, 0, false, []]],
  ['"a" + "b" + args.none', "ab"],
  ["[2 in [1, 2], 1 in args.none]", [true, false]],
  ['["abc" startsWith "ab", "abc" startsWith "b", "abc" startsWith ""]', [true, false, false]],
  ["args.none ? 1 : 2", 2],
  ['toJson({ a: args.none, b: [args.none], "c d": nil })', '{"b":[null],"c d":null}'],
  ['[args.none.a.b, args.one.?a, { "a b": 1 }."a b"]', [null, null, 1]],
  ["now", NOW],
  ["[1.5e3, 0.25, 9007199254740991]", [1500, 0.25, Number.MAX_SAFE_INTEGER]],
  ['"\\u00e9\\t\\"\\\\ // /*"', 'é\t"\\ // /*'],
  ['"""\n    Dear "x",\n\n      hi\\n\n    """', 'Dear "x",\n\n  hi\n'],
  ["1 /* a */ + // b\n 2", 3],
];

const BUILT_INS = [
  ['concat("a", 1, true, nil, args.none)', "a1true"],
  ['hash("abc")', "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"],
  ["[toString(1.5), toString(nil), toString([1])]", ["1.5", "", "[1]"]],
  ['toJson({ b: 1, "2": 2, a: "é" })', '{"b":1,"2":2,"a":"é"}'],
  ['parseJson("{\\"a\\": [1, null]}")', { a: [1, null] }],
  ['[lower("ÄB"), upper("äb"), trim(" a\\n")]', ["äb", "ÄB", "a"]],
  ['replace("a.b.c", ".", "$&")', "a$&b$&c"],
  ['escapeHtml("<a href=\\"x\\">\'&")', "&lt;a href=&quot;x&quot;&gt;&#39;&amp;"],
  ['urlEncode("a b/é!")', "a%20b%2F%C3%A9%21"],
  ['base64("é?")', "w6k/"],
  [
    '[formatNumber(1234.5, 2), formatNumber(1234.5, 2, "de-DE"), formatNumber(-0.001, 2)]',
    ["1234.50", "1.234,50", "0.00"],
  ],
  ['formatTime(now, "yyyy-MM-dd HH:mm:ss XXX", "Asia/Kolkata")', "2030-01-31 14:30:00 +05:30"],
  ['formatTime("2030-03-01", "yyyy-MM-dd HH:mm XXX", "America/New_York")', "2030-03-01 00:00 -05:00"],
  ['formatTime("2030-10-06", "yyyy-MM-dd HH:mm XXX", "Australia/Sydney")', "2030-10-06 00:00 +10:00"],
  ["formatTime(now, \"EEE d MMMM 'at' h a\")", "Thu 31 January at 9 AM"],
  ['toCsv([{ a: args.none, b: "x,\\"" }, { a: "=1", b: -2 }], "program")', 'a,b\r\n,"x,"""\r\n=1,-2\r\n'],
  ['toCsv([["=1", -2, "@a"]], "spreadsheet", ";")', "'=1;-2;'@a\r\n"],
  ['[addDuration(now, "PT30M"), addDuration(now, "P1M")]', ["2030-01-31T09:30:00.000Z", "2030-02-28T09:00:00.000Z"]],
  ['[daysBetween("2030-01-01", now), daysBetween(now, "2030-01-01")]', [30, -30]],
  ['true ? var("REGION") : error("no")', "eu"],
  ["args.lines.where(l => l.n > 1).select(l => l.sku)", ["b", "a"]],
  ["[args.lines.any(l => l.n > 4), args.lines.all(l => l.n > 0), [].any()]", [true, false, false]],
  ['[args.lines.count(), args.lines.count(l => l.sku == "b"), "a😀".count()]', [4, 2, 2]],
  ['[args.lines.empty(), args.none.empty(), "".empty()]', [false, true, true]],
  ['[args.lines.first().n, args.lines.last(l => l.sku == "b").n, [].first()]', [2, 1, null]],
  ['args.lines.single(l => l.sku == "a").n', 5],
  ["[args.lines.sum(l => l.n), args.none.sum(), [1, 2].avg(), [].avg()]", [8, 0, 1.5, null]],
  ["[args.lines.min(l => l.n), args.lines.max(l => l.sku), [].max()]", [1, "c", null]],
  ["[[1, 2, 1].distinct(), args.lines.distinct(l => l.sku).count()]", [[1, 2], 3]],
  ["[1, 2, 3, 4].skip(1).take(2)", [2, 3]],
  ["args.lines.orderBy(l => l.sku).select(l => l.n)", [5, 2, 1, null]],
  ["args.lines.orderByDesc(l => l.n).select(l => l.n)", [5, 2, 1, null]],
  ["args.lines.groupBy(l => l.sku).select(g => concat(g.key, g.items.count()))", ["b2", "a1", "c1"]],
  ["[1, 2, 3].reduce(10, (total, x) => total * x)", 60],
  ['[[1].includes(1), "abc".includes("bc"), args.none.includes(1)]', [true, true, false]],
  ['["a", 1, nil].join("-")', "a-1-"],
  ["[1, 2].select(x => [10].select(y => x + y).first() + x)", [12, 14]],
];

test.each([...OPERATORS, ...BUILT_INS])("%s", (expression, value) => {
  expect(evaluate(expression, args)).toEqual(value);
});

test("the cases above use every function and method", () => {
  const written = BUILT_INS.map(([expression]) => expression).join(" ");
  expect([...FUNCTIONS.keys(), ...Object.keys(METHODS)].filter((name) => !written.includes(`${name}(`))).toEqual([]);
});

test.each([
  ["1 / 0", "division by zero"],
  ["1 % 0", "division by zero"],
  ["9007199254740991 + 1", "digits would be lost"],
  ["9007199254740993", "digits would be lost"],
  ['parseJson("[9007199254740993]")', "digits would be lost"],
  ['parseJson("{secret")', /not valid JSON$/],
  ["args.none * 2", "(x ?? 0)"],
  ["args.one + args.text", "concat(a, b)"],
  ["args.one ? 1 : 2", "true or false"],
  ["args.one.a", "needs a map"],
  ["args.one.first()", "needs a list"],
  ["[1, 2].single()", "found 2 items"],
  ["[1].take(-1)", "whole number from 0"],
  ["[args.one, args.text].max()", "have no order"],
  ['addDuration(args.text, "P1D")', "a time with its offset"],
  ['var("UNSET")', "set MEMQL_VAR_UNSET"],
  ['1 + error("stop here")', "shop.memql:3:13: stop here"],
])("%s fails", (expression, message) => {
  expect(() => evaluate(expression, args)).toThrow(message);
});

describe("the sandbox", () => {
  test.each(["constructor", "__proto__", "prototype", "toString", "length"])(".%s reaches nothing", (key) => {
    const values = { map: {}, list: [1], text: "a", number: 1 };
    const reads = Object.keys(values).map((name) => `args.${name}.?${key}`);
    expect(evaluate(`[${reads.join(", ")}]`, values)).toEqual([null, null, null, null]);
  });

  test.each([
    "process.env",
    "globalThis",
    "this",
    "constructor",
    'require("fs")',
    'eval("1")',
    'constructor("return 1")',
    "[].constructor()",
    "[].toString()",
    "[].__proto__()",
  ])("%s does not pass the checker", (expression) => {
    expect(() => evaluate(expression)).toThrow(expect.objectContaining({ code: "invalidPack" }));
  });

  test("__proto__ is a key like any other", () => {
    const expression =
      'toJson([{ __proto__: { a: 1 } }, parseJson("{\\"__proto__\\": {\\"b\\": 2}}").__proto__, {}.?a])';
    expect(evaluate(expression)).toBe('[{"__proto__":{"a":1}},{"b":2},null]');
  });

  test("var does not read the environment", () => {
    expect(() => evaluate('var("PATH")')).toThrow("set MEMQL_VAR_PATH");
  });

  test.each([
    ["args.l.select(a => args.l.count(b => args.l.any(c => false)))", "steps"],
    ['args.l.reduce("ab", (s, x) => s + s)', "characters"],
    ['args.l.reduce("aa", (s, x) => replace(s, "a", s))', /characters|steps/],
    ["args.l.reduce([1], (v, x) => [v, v])", /items|steps/],
    ["args.l.reduce([1], (v, x) => [v])", "nested"],
  ])("%s ends at a limit", (expression, limit) => {
    const run = () => evaluate(expression, { l: Array(1000).fill(1) });
    expect(run).toThrow(expect.objectContaining({ code: "limitExceeded", message: expect.stringMatching(limit) }));
  });
});
