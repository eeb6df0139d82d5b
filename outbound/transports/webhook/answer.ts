/** Reading a receiver's JSON answer. */
import { getKey, isMap, type Value } from "../../../dsl/values.ts";
import type { Channel } from "../../channels/channel.ts";

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  return typeof value === "number" ? context?.source : value;
}

export function parseAnswer(text: string, reviver?: typeof keepDigits): Value {
  try {
    return JSON.parse(text.trim(), reviver);
  } catch {
    return undefined;
  }
}

/** `valueAt({ items: [{ id: 7 }] }, "items.0.id")` is 7. */
export function valueAt(root: Value, path: string): Value {
  return path.split(".").reduce((value: Value, step) => {
    if (Array.isArray(value)) return value[Number(step)];
    return isMap(value) ? getKey(value, step) : undefined;
  }, root);
}

/** The string or number at the path. A number keeps the receiver's own digits, which a double could round. */
export function externalIdIn(text: string, path: string): string | undefined {
  let id = valueAt(parseAnswer(text), path);
  if (typeof id === "number") id = valueAt(parseAnswer(text, keepDigits), path);
  return typeof id === "string" && id !== "" ? id : undefined;
}

/** Whether every path holds one of the values listed for it. */
export function matchesStatusSent(text: string, statusSent: NonNullable<Channel["statusSent"]>): boolean {
  const answer = parseAnswer(text);
  return Object.entries(statusSent).every(([path, wanted]) => {
    const found = valueAt(answer, path);
    return wanted.some((value) => value === found);
  });
}
