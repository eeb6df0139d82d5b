/** The binary operators that evaluate both sides. */
import type { BinaryOperator } from "../ast.ts";
import { kindOf, type Value } from "../values.ts";
import { equal, isBlank, order } from "./compare.ts";
import { asList, asNumber, exact } from "./operands.ts";
import { checkLength, fail, type Run, spend, spendOnText, weigh } from "./run.ts";
import { parseTime } from "./time.ts";

type Operation<Result = Value> = (left: Value, right: Value, run: Run) => Result;
export type EagerOperator = Exclude<BinaryOperator, "&&" | "||" | "??">;

const PARSE_TIME_STEPS = 10;

function spendOnPair(a: Value, b: Value, run: Run): void {
  if (typeof a === "string" && typeof b === "string") {
    if (a.length > 64 || b.length > 64) spendOnText(run, Math.max(a.length, b.length));
  } else if (typeof a === "object" && typeof b === "object" && a !== null && b !== null) {
    weigh(run, a);
    weigh(run, b);
  }
}

const equals: Operation<boolean> = (a, b, run) => {
  spendOnPair(a, b, run);
  return equal(a, b);
};

export const orders: Operation<number> = (a, b, run) => {
  spendOnPair(a, b, run);
  return order(a, b);
};

/** Compares two times as instants, and anything else as it is. */
function asInstants<Result>(operation: Operation<Result>): Operation<Result> {
  return (a, b, run) => {
    if (typeof a !== "string" || typeof b !== "string") return operation(a, b, run);
    spend(run, PARSE_TIME_STEPS);
    const first = parseTime(a);
    const second = parseTime(b);
    return first === undefined || second === undefined ? operation(a, b, run) : operation(first, second, run);
  };
}

export function contains(list: Value[], wanted: Value, run: Run, same = equals): boolean {
  const isSmall = typeof wanted === "number" || (typeof wanted === "string" && wanted !== "" && wanted.length <= 64);
  if (isSmall && same === equals) {
    spend(run, list.length >> 3);
    return list.includes(wanted);
  }
  spend(run, list.length);
  return list.some((item) => same(wanted, item, run));
}

/** Pays for the shorter side only: V8 links the two, and whoever reads the result pays for its length. */
export function append(a: string, b: string, run: Run): string {
  checkLength(a.length + b.length);
  spendOnText(run, Math.min(a.length, b.length));
  return a + b;
}

const add: Operation = (a, b, run) => {
  if (typeof a === "number" && typeof b === "number") return exact(a + b);
  const left = a ?? "";
  const right = b ?? "";
  if (typeof left === "string" && typeof right === "string") {
    return typeof a === "string" || typeof b === "string" ? append(left, right, run) : undefined;
  }
  const fix = isBlank(a) || isBlank(b) ? "give it a default, as in (x ?? 0)" : "use concat(a, b) to make text";
  return fail(`+ takes two numbers or two strings, and these are ${kindOf(a)} and ${kindOf(b)}; ${fix}`);
};

function divisor(value: Value, operator: string): number {
  return asNumber(value, operator) || fail("division by zero; test the divisor first");
}

const startsWith: Operation = (text, prefix, run) => {
  spendOnPair(text, prefix, run);
  return typeof text === "string" && typeof prefix === "string" && prefix !== "" && text.startsWith(prefix);
};

function operations(same: Operation<boolean>, rank: Operation<number>): Record<EagerOperator, Operation> {
  return {
    "==": same,
    "!=": (a, b, run) => !same(a, b, run),
    "<": (a, b, run) => rank(a, b, run) < 0,
    "<=": (a, b, run) => rank(a, b, run) <= 0,
    ">": (a, b, run) => rank(a, b, run) > 0,
    ">=": (a, b, run) => rank(a, b, run) >= 0,
    in: (item, list, run) => contains(asList(list, "in"), item, run, same),
    startsWith,
    "+": add,
    "-": (a, b) => exact(asNumber(a, "-") - asNumber(b, "-")),
    "*": (a, b) => exact(asNumber(a, "*") * asNumber(b, "*")),
    "/": (a, b) => exact(asNumber(a, "/") / divisor(b, "/")),
    "%": (a, b) => exact(asNumber(a, "%") % divisor(b, "%")),
  };
}

export const OPERATIONS = operations(equals, orders);
export const TEMPORAL_OPERATIONS = operations(asInstants(equals), asInstants(orders));
