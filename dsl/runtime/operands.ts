/** Takes a value as the kind that an operation needs, or says why it cannot. */
import { grouped } from "../limits.ts";
import { kindOf, type Value } from "../values.ts";
import { isBlank } from "./compare.ts";
import { fail } from "./run.ts";

export const TOO_LARGE = `is beyond ±${grouped(Number.MAX_SAFE_INTEGER)}, where digits would be lost; keep it as a string`;

export function isExact(number: number): boolean {
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER;
}

/** Adding 0 turns -0 into 0. */
export function exact(result: number): number {
  return isExact(result) ? result + 0 : fail(`the number ${TOO_LARGE}`);
}

export function asNumber(value: Value, user: string): number {
  if (typeof value === "number") return value;
  const fix = isBlank(value) ? "; give it a default, as in (x ?? 0)" : "";
  return fail(`${user} needs a number, and this is ${kindOf(value)}${fix}`);
}

export function asCount(value: Value, user: string): number {
  const count = asNumber(value, user);
  return Number.isInteger(count) && count >= 0 ? count : fail(`${user} needs a whole number from 0, not ${count}`);
}

export function asText(value: Value, user: string): string {
  if (typeof value === "string") return value;
  if (isBlank(value)) return "";
  return typeof value === "object"
    ? fail(`${user} needs text, and this is ${kindOf(value)}; use toJson(…)`)
    : `${value}`;
}

export function asList(value: Value, user: string): Value[] {
  if (Array.isArray(value)) return value;
  return isBlank(value) ? [] : fail(`${user} needs a list, and this is ${kindOf(value)}`);
}

export function asCondition(value: Value): boolean {
  if (typeof value === "boolean") return value;
  if (value === undefined || value === null) return false;
  return fail(`a condition must be true or false, and this is ${kindOf(value)}; compare it, as in x != nil`);
}

/** In code points, so that an emoji is one character. The text must be well formed. */
export function countCharacters(text: string): number {
  let count = text.length;
  for (let i = 0; i < text.length; i++) if ((text.charCodeAt(i) & 0xfc00) === 0xdc00) count--;
  return count;
}
