/** Subscriptions are stored, so that a node with other packs, or none, still raises the events that they want. */
import type { Automation } from "../../dsl/index.ts";
import { change, type Op, select } from "../op.ts";

export interface Registration {
  key: string;
  automation: string;
  /** Empty for a schedule. */
  concept: string;
  event: string;
  large: boolean;
}

/** The trigger is part of the key: an event raised for one trigger must not run an automation that now has another. */
export function registrationOf({ name, trigger }: Automation, large: boolean): Registration {
  const [event, concept] = trigger.kind === "event" ? [trigger.event, trigger.concept.id] : ["schedule", ""];
  return { key: `${name} ${event} ${concept}`, automation: name, concept, event, large };
}

export function automationOf(key: string): string {
  return key.slice(0, key.indexOf(" "));
}

export function* readRegistrations(): Op<Registration[]> {
  const rows = yield* select<[string, string, string, string, unknown]>(
    "SELECT key, automation, concept, event, large FROM memql_subscriptions ORDER BY key",
  );
  return rows.map(([key, automation, concept, event, large]) => ({
    key,
    automation,
    concept,
    event,
    large: Boolean(large),
  }));
}

export function* unregistered(wanted: Registration[]): Op<Registration[]> {
  const stored = new Map((yield* readRegistrations()).map(({ key, large }) => [key, large]));
  return wanted.filter(({ key, large }) => !stored.has(key) || (large && !stored.get(key)));
}

export function* register(wanted: Registration[]): Op<void> {
  for (const { key, automation, concept, event, large } of yield* unregistered(wanted)) {
    yield* change(
      `INSERT INTO memql_subscriptions (key, automation, concept, event, large) VALUES (?, ?, ?, ?, ?)
       ON CONFLICT (key) DO UPDATE SET large = excluded.large`,
      [key, automation, concept, event, large ? 1 : 0],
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
