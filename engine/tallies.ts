/** Counts that commit with the writes they count, so that reading one costs the same at any table size. */
import { type Cell, type Op, select, send } from "./op.ts";
import type { Column, Dialect } from "./store.ts";

const COLUMNS: Column[] = [
  { name: "name", type: "text" },
  { name: "minute", type: "integer" },
  { name: "amount", type: "integer" },
];
const MINUTE_MS = 60_000;
const FOLDED_AT_ONCE = 5000;
export const HISTORY_MINUTES = 7 * 24 * 60;

/** A tally whose name starts like this is kept by the minute, for a week. Any other is one running total. */
export const PER_MINUTE = "@";

export function minuteOf(time: number): number {
  return Math.floor(time / MINUTE_MS);
}

export function* writeTallies(dialect: Dialect, tallies: Map<string, number>, now: number): Op<void> {
  const rows: Cell[][] = [];
  for (const [name, amount] of tallies) {
    if (amount !== 0) rows.push([name, name.startsWith(PER_MINUTE) ? minuteOf(now) : 0, amount]);
  }
  if (rows.length > 0) yield* dialect.insertAll("memql_tallies", COLUMNS, rows);
}

export function* readTotals(): Op<Map<string, number>> {
  const sql = "SELECT name, sum(amount) FROM memql_tallies WHERE minute = 0 GROUP BY name";
  return new Map(yield* select<[string, number]>(sql));
}

export function readHistory(fromMinute: number): Op<[name: string, minute: number, amount: number][]> {
  const sql = "SELECT name, minute, sum(amount) FROM memql_tallies WHERE minute >= ? GROUP BY name, minute";
  return select(sql, [fromMinute]);
}

/** Replaces recent rows by their sums, and says whether there are more to fold. */
export function* foldTallies(dialect: Dialect, now: number): Op<boolean> {
  if (!(yield* dialect.tryLock("tallies"))) return false;
  yield* send("DELETE FROM memql_tallies WHERE minute BETWEEN 1 AND ?", [minuteOf(now) - HISTORY_MINUTES - 1]);
  const rows = yield* select<[string, number, number]>(
    `DELETE FROM memql_tallies WHERE memql_seq IN
       (SELECT memql_seq FROM memql_tallies WHERE minute = 0 OR minute >= ? LIMIT ${FOLDED_AT_ONCE})
     RETURNING name, minute, amount`,
    [minuteOf(now) - 2],
  );
  const sums = new Map<string, [string, number, number]>();
  for (const [name, minute, amount] of rows) {
    const key = `${minute} ${name}`;
    sums.set(key, [name, minute, amount + (sums.get(key)?.[2] ?? 0)]);
  }
  if (sums.size > 0) yield* dialect.insertAll("memql_tallies", COLUMNS, [...sums.values()]);
  return rows.length === FOLDED_AT_ONCE;
}
