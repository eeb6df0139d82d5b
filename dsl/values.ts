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

/**
 * The map with its keys in the given order. JavaScript lists keys such as `"2"` first, whatever their place;
 * `Object.keys` and `JSON.stringify` obey a proxy instead.
 */
export function inKeyOrder(map: ValueMap, keys: readonly string[]): ValueMap {
  if (!keys.some(startsWithDigit)) return map;
  const present = keys.filter((key) => Object.hasOwn(map, key));
  if (Object.keys(map).every((key, index) => key === present[index])) return map;
  return new Proxy(map, { ownKeys: (target) => [...new Set([...present, ...Reflect.ownKeys(target)])] });
}

function startsWithDigit(key: string): boolean {
  const first = key.charCodeAt(0);
  return first >= 48 && first <= 57;
}

/** What a value is, for a message. It never shows the content, which may be a business document. */
export function kindOf(value: unknown): string {
  if (value === undefined) return "absent";
  if (value === null) return "nil";
  if (Array.isArray(value)) return "a list";
  if (typeof value !== "object") return `a ${typeof value}`;
  return isPlainObject(value) ? "a map" : `a JavaScript ${Object.prototype.toString.call(value).slice(8, -1)}`;
}

/** Also true of an object from another realm, such as a test runner's sandbox. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A short text in quotes, for a message. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}
