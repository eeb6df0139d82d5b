import { describe, expect, test } from "vitest";
import { compileArguments, LIMITS, parseCall } from "../../dsl/index.ts";
import { evaluate, loadAlone, messagesOf } from "./support.ts";

const times = (count: number, make: (index: number) => string, separator = "\n") =>
  Array.from({ length: count }, (_, index) => make(index)).join(separator);
const nested = (depth: number) => `${"[".repeat(depth)}${"]".repeat(depth)}`;
const columns = (count: number) => times(count, (i) => `"f${i}"`, ", ");
const wide = (count: number) => `concept a {\n${times(count, (i) => `f${i} int`)}\n}`;
const checkerOf = (pack: string) =>
  compileArguments(loadAlone(`logic a { args { ${pack} } }`).callables.get("a").args, "a");

describe("source at a limit passes, and one more is refused", () => {
  test.each<[keyof typeof LIMITS, (size: number) => string, string]>([
    ["sourceSize", (n) => "//".padEnd(n), "split it into several files"],
    ["declarationTokens", (n) => `logic a { return [${"1,".repeat((n - 7) >> 1)}${n % 2 ? "" : "1"}] }`, "split it up"],
    ["nesting", (n) => `logic a { return ${nested(n - 1)} }`, "brackets nest"],
    ["nesting", (n) => `concept a { x ${"[]".repeat(n)}int }`, "lists nest"],
    ["treeDepth", (n) => `logic a { return 1${" + 1".repeat(n)} }`, "operations are chained"],
    ["treeDepth", (n) => `logic a { ${times(n, () => "if true { }", " else ")} }`, "use a switch"],
    [
      "treeDepth",
      (n) => `logic a { }\nlogic b { if true { a() } }\nlogic c { ${"if false { } else ".repeat(n - 1)}{ b() } }`,
      "stand in more than 500 blocks",
    ],
    ["callDepth", (n) => times(n, (i) => `logic f${i} { ${i > 0 ? `f${i - 1}()` : ""} }`), "flatten the chain"],
    ["nameLength", (n) => `concept ${"a".repeat(n)} { }`, "shorten it"],
    ["nameLength", (n) => `concept a { ${"a".repeat(n)} int }`, "shorten it"],
    ["fields", wide, "gather some in an object"],
    ["keyFields", (n) => `@unique(${columns(n)})\n${wide(n)}`, "@unique takes at most"],
    ["keyFields", (n) => `${wide(n)}\nquery a q { sort ${columns(n)} }`, "sort takes at most"],
    ["patternLength", (n) => `concept a { x string @pattern("${"a".repeat(n)}") }`, "a pattern has at most"],
    ["rowsPerRun", (n) => `concept a { }\nquery a q { paginate ${n} }`, "from 1 to"],
  ])("%s %#", (name, make, fix) => {
    expect(messagesOf(make(LIMITS[name]))).toEqual([]);
    expect(() => loadAlone(make(LIMITS[name] + 1))).toThrow(fix);
  });
});

test("a report stops at its limit, and says so", () => {
  const broken = (count: number) => times(count, (i) => `logic f${i} { return x }`);
  expect(messagesOf(broken(LIMITS.diagnostics - 1))).toHaveLength(LIMITS.diagnostics - 1);
  expect(messagesOf(broken(LIMITS.diagnostics + 50))).toHaveLength(LIMITS.diagnostics);
  expect(() => loadAlone(broken(LIMITS.diagnostics + 50))).toThrow("Checking stops at 200 errors");
});

describe("values", () => {
  test("steps", () => {
    const spending = (before: number) => () => evaluate("[1].take(1)", {}, before);
    expect(spending(LIMITS.steps - 3)()).toEqual([1]);
    expect(spending(LIMITS.steps - 2)).toThrow("more than 20,000,000 steps");
  });

  test("a string's length", () => {
    const text = "a".repeat(LIMITS.stringLength - 1);
    expect(evaluate('args.text + "b"', { text })).toHaveLength(LIMITS.stringLength);
    expect(() => evaluate('args.text + "bc"', { text })).toThrow("longer than 50,000,000 characters");
  });

  test("items", () => {
    const check = checkerOf("x []int");
    expect(check({ x: Array(LIMITS.valueItems - 1).fill(0) }).x).toHaveLength(LIMITS.valueItems - 1);
    expect(() => check({ x: Array(LIMITS.valueItems).fill(0) })).toThrow("more than 5,000,000 items");
  });

  test("nesting", () => {
    const check = (depth: number) => checkerOf("x any")(parseCall(`a(x: ${nested(depth)})`).args);
    expect(JSON.stringify(check(LIMITS.nesting).x)).toBe(nested(LIMITS.nesting));
    expect(() => check(LIMITS.nesting + 1)).toThrow("nested more than 64 deep");
    expect(() => check(100_000)).toThrow("nested more than 64 deep");
  });

  test("the text that a pattern reads, even a pattern that would make a backtracking matcher hang", () => {
    const check = (length: number) => () => checkerOf('x string @pattern("^(a+)+$")')({ x: "!".padStart(length, "a") });
    expect(check(LIMITS.patternText)).toThrow("must match the pattern");
    expect(check(LIMITS.patternText + 1)).toThrow("that @pattern reads");
  });
});

describe("source far past a limit, or built to blow up, ends with a result or a report", () => {
  test.each([
    ["open brackets", `logic a { return ${"(".repeat(100_000)} }`, 1],
    ["lambdas", `logic a { return ${"x => ".repeat(10_000)}1 }`, 1],
    ["conditionals", `logic a { return ${"true ? ".repeat(5000)}1${" : 2".repeat(5000)} }`, 1],
    ["signs", `logic a { return ${"!".repeat(20_000)}true }`, 1],
    ["members", `logic a { return args${".a".repeat(10_000)} }`, 1],
    ["annotations", `${"@disabled\n".repeat(100_000)}logic a { }`, 1],
    ["stray characters", ";\n".repeat(100_000), LIMITS.diagnostics],
    ["a chain of calls", times(3000, (i) => `logic f${i} { f${i + 1}() }`), 2],
    [
      "doubling types",
      `logic a {\nv0 := 1\n${times(200, (i) => `v${i + 1} := true ? { l: v${i}, r: v${i} } : { l: [v${i}], r: v${i} }`)}\n}`,
      0,
    ],
  ])("%s", (_, text, errors) => {
    expect(messagesOf(text)).toHaveLength(errors);
  });
});
