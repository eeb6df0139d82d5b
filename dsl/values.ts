/** `undefined` is absent and `null` is `nil`. A datetime is a string, as `Date.toISOString` writes it. */
export type Value = undefined | null | boolean | number | string | Value[] | ValueMap;

export interface ValueMap {
  [key: string]: Value;
}

export function isMap(value: Value): value is ValueMap {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Reads a key as plain data: `constructor` and `__proto__` never reach JavaScript's own. */
export function getKey(map: Readonly<ValueMap>, key: string): Value {
  return Object.hasOwn(map, key) ? map[key] : undefined;
}

export function setKey(map: ValueMap, key: string, value: Value): void {
  if (key !== "__proto__") map[key] = value;
  else Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true });
}
