/** Turns what JavaScript hands over into a value: a copy that holds nothing but JSON's kinds. */
import { inKeyOrder, isPlainObject, kindOf, setKey, type Value, type ValueMap } from "../values.ts";
import { isExact, TOO_LARGE } from "./operands.ts";
import type { Scale } from "./run.ts";

/** Why a value is refused. The message continues a sentence that starts with the value's name and `path`. */
export class BadValue extends Error {
  path = "";
}

export function refuse(reason: string): never {
  throw new BadValue(reason);
}

function under(error: unknown, step: string): unknown {
  if (error instanceof BadValue) error.path = step + error.path;
  return error;
}

export function checkText(text: string, scale: Scale): string {
  scale.addText(text);
  return text.isWellFormed()
    ? text
    : refuse("holds half of a surrogate pair, which is not text; cut between characters");
}

export function checkNumber(number: number): number {
  if (isExact(number)) return number + 0;
  return refuse(Number.isFinite(number) ? TOO_LARGE : `must be a finite number, not ${number}`);
}

export type Copier = (value: unknown, scale: Scale, depth: number) => Value;

export function copyList(list: unknown[], copyItem: Copier, scale: Scale, depth: number): Value[] {
  scale.addCollection(list.length, depth);
  const copy: Value[] = [];
  try {
    for (const item of list) copy.push(copyItem(item ?? null, scale, depth + 1));
  } catch (error) {
    throw under(error, `[${copy.length}]`);
  }
  return copy;
}

function copyMap(map: Record<string, unknown>, scale: Scale, depth: number): ValueMap {
  const keys = Object.keys(map);
  scale.addCollection(keys.length, depth);
  const copy: ValueMap = {};
  for (const key of keys) {
    const value = map[key];
    try {
      if (value !== undefined) setKey(copy, checkText(key, scale), copyJson(value, scale, depth + 1));
    } catch (error) {
      throw under(error, `.${key.slice(0, 60).toWellFormed()}`);
    }
  }
  return inKeyOrder(copy, keys);
}

export const copyJson: Copier = (value, scale, depth) => {
  if (typeof value === "string") return checkText(value, scale);
  if (typeof value === "number") return checkNumber(value);
  if (typeof value === "boolean" || value === null) return value;
  if (Array.isArray(value)) return copyList(value, copyJson, scale, depth);
  if (isPlainObject(value)) return copyMap(value, scale, depth);
  return refuse(`is ${kindOf(value)}, which JSON cannot hold; pass a string, a number or a plain object`);
};
