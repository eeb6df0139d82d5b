/** Equality and order. Queries give the same answers in SQL. */
import { getKey, isMap, type Value } from "../values.ts";

export function isBlank(value: Value): value is undefined | null | "" {
  return value === undefined || value === null || value === "";
}

export function equal(a: Value, b: Value): boolean {
  if (a === b) return true;
  if (isBlank(a)) return isBlank(b);
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => equal(item, b[i]));
  if (!isMap(a) || !isMap(b)) return false;
  return (
    Object.keys(a).every((key) => equal(a[key], getKey(b, key))) &&
    Object.keys(b).every((key) => Object.hasOwn(a, key) || isBlank(b[key]))
  );
}

/** A text that two values share exactly when they are `equal`. */
export function identity(value: Value): string {
  if (isBlank(value)) return "";
  if (Array.isArray(value)) return `[${value.map((item) => `${identity(item)},`).join("")}]`;
  if (!isMap(value)) return JSON.stringify(value);
  const keys = Object.keys(value).filter((key) => !isBlank(value[key]));
  return `{${keys.sort().map((key) => `${JSON.stringify(key)}:${identity(value[key])}`)}}`;
}

/** By code point, as UTF-8 bytes sort. JavaScript's `<` puts an emoji before U+FFFD. */
export function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    if (a.charCodeAt(i) !== b.charCodeAt(i)) return (a.codePointAt(i) ?? 0) - (b.codePointAt(i) ?? 0);
  }
  return a.length - b.length;
}

/** Negative, zero or positive. NaN where there is no order, which makes every test of it false. */
export function order(a: Value, b: Value): number {
  if (typeof a === "number" && typeof b === "number") return a - b;
  if (typeof a === "string" && typeof b === "string" && a !== "" && b !== "") return compareText(a, b);
  return Number.NaN;
}
