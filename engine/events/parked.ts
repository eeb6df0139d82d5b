/** Runs that failed too often. They stay until an operator runs them again or discards them. */
import { change, type Op, type Parameter, select } from "../op.ts";
import { timeText } from "../tables/columns.ts";
import type { Transaction } from "../transaction.ts";
import { lockName, removeEvents } from "./consume.ts";
import { EVENTS_TOPIC } from "./emit.ts";
import { automationOf } from "./subscriptions.ts";

export interface Parked {
  id: number;
  automation: string;
  rowId: string;
  attempts: number;
  lastError: string;
  createdAt: string;
  waitingBehind: number;
}

export function* countParked(): Op<number> {
  return (yield* select<[number]>("SELECT count(*) FROM memql_events WHERE parked_at IS NOT NULL"))[0]?.[0] ?? 0;
}

/** Oldest first. */
export function* listParked(afterId: number, limit: number): Op<Parked[]> {
  const rows = yield* select<[number, string, string, number, string, number, number]>(
    `SELECT memql_seq, subscription, row_id, attempts, last_error, created_at,
       (SELECT count(*) FROM memql_events AS later
        WHERE later.subscription = e.subscription AND later.row_id = e.row_id AND later.row_id <> '' AND later.memql_seq > e.memql_seq)
     FROM memql_events AS e WHERE parked_at IS NOT NULL AND memql_seq > ? ORDER BY memql_seq LIMIT ?`,
    [afterId, limit],
  );
  return rows.map(([id, key, rowId, attempts, lastError, createdAt, waitingBehind]) => {
    return {
      id,
      automation: automationOf(key),
      rowId,
      attempts,
      lastError,
      createdAt: timeText(createdAt),
      waitingBehind,
    };
  });
}

function picked({ dialect }: Transaction, ids: number[] | undefined): [string, Parameter[]] {
  if (!ids) return ["parked_at IS NOT NULL", []];
  return [`parked_at IS NOT NULL AND ${dialect.oneOf("memql_seq", "integer")}`, [dialect.list(ids)]];
}

/** The runs get all their attempts back, and start a new chain. */
export function* retryParked(tx: Transaction, ids: number[] | undefined): Op<number> {
  const [condition, parameters] = picked(tx, ids);
  tx.wakes.add(EVENTS_TOPIC);
  const sql = `UPDATE memql_events SET parked_at = NULL, due_at = created_at, attempts = 0, chain = NULL WHERE ${condition}`;
  return (yield* change(sql, parameters)).changes;
}

export function* discardParked(tx: Transaction, ids: number[] | undefined): Op<number> {
  const [condition, parameters] = picked(tx, ids);
  const keys = yield* select<[string]>(`SELECT DISTINCT subscription FROM memql_events WHERE ${condition}`, parameters);
  let discarded = 0;
  for (const [key] of keys) {
    yield* tx.dialect.lock(lockName(key));
    const rows = yield* select<[number, string]>(
      `SELECT memql_seq, row_id FROM memql_events WHERE ${condition} AND subscription = ? ${tx.dialect.forUpdate}`,
      [...parameters, key],
    );
    yield* removeEvents(
      tx,
      key,
      rows.map(([seq, rowId]) => ({ seq, rowId })),
    );
    discarded += rows.length;
  }
  tx.wakes.add(EVENTS_TOPIC);
  return discarded;
}
