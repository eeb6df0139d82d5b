/** A map leaves out an absent value, yet a CSV file must keep that column, in its place. */
import type { ValueMap } from "../values.ts";

const WRITTEN = Symbol("written keys");

export function rememberKeys(map: ValueMap, keys: readonly string[]): void {
  Object.defineProperty(map, WRITTEN, { value: keys });
}

export function writtenKeys(map: ValueMap & { [WRITTEN]?: readonly string[] }): readonly string[] {
  return map[WRITTEN] ?? Object.keys(map);
}
