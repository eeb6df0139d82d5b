/** Subscriptions are stored, so that a node with other packs, or none, still raises the events that they want. */
import type { Automation, Field } from "../../dsl/index.ts";
import { change, type Op, select } from "../op.ts";

export interface Registration {
  key: string;
  automation: string;
  /** Empty for a schedule. */
  concept: string;
  event: string;
  /** The declared fields that it reads, and whether one of them is `@large`. */
  fields: string[];
  large: boolean;
}

/** The trigger is part of the key: an event raised for one trigger must not run an automation that now has another. */
export function registrationOf({ name, trigger }: Automation, read: Field[]): Registration {
  const [event, concept] = trigger.kind === "event" ? [trigger.event, trigger.concept.id] : ["schedule", ""];
  const fields = read.map((field) => field.name);
  const large = read.some((field) => field.large);
  return { key: `${name} ${event} ${concept}`, automation: name, concept, event, fields, large };
}

export function automationOf(key: string): string {
  return key.slice(0, key.indexOf(" "));
}

export function* readRegistrations(): Op<Registration[]> {
  const rows = yield* select<[string, string, string, string, string, unknown]>(
    "SELECT key, automation, concept, event, fields, large FROM memql_subscriptions ORDER BY key",
  );
  return rows.map(([key, automation, concept, event, fields, large]) => {
    return { key, automation, concept, event, fields: JSON.parse(fields) as string[], large: Boolean(large) };
  });
}

/** What has to be stored. Releases share a subscription, so it keeps what any of them reads. */
export function* unregistered(wanted: Registration[]): Op<Registration[]> {
  const all = new Map((yield* readRegistrations()).map((stored) => [stored.key, stored]));
  return wanted.flatMap((own) => {
    const stored = all.get(own.key);
    if (!stored) return [own];
    const fields = [...new Set([...stored.fields, ...own.fields])];
    const large = stored.large || own.large;
    return fields.length > stored.fields.length || large !== stored.large ? [{ ...own, fields, large }] : [];
  });
}

export function* register(wanted: Registration[]): Op<void> {
  for (const { key, automation, concept, event, fields, large } of yield* unregistered(wanted)) {
    yield* change(
      `INSERT INTO memql_subscriptions (key, automation, concept, event, fields, large) VALUES (?, ?, ?, ?, ?, ?)
       ON CONFLICT (key) DO UPDATE SET fields = excluded.fields, large = excluded.large`,
      [key, automation, concept, event, JSON.stringify(fields), large ? 1 : 0],
    );
  }
}

/** Drops the subscription with its events, and gives their number. */
export function* unregister(key: string): Op<number> {
  yield* change("DELETE FROM memql_subscriptions WHERE key = ?", [key]);
  return (yield* change("DELETE FROM memql_events WHERE subscription = ?", [key])).changes;
}

export function* countWaiting(key: string, most: number): Op<number> {
  const sql = `SELECT count(*) FROM (SELECT 1 FROM memql_events WHERE subscription = ? LIMIT ${most}) AS waiting`;
  return (yield* select<[number]>(sql, [key]))[0]?.[0] ?? 0;
}
