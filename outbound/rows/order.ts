/**
 * Rows with one destination and `orderKey` go one at a time. A row that comes due out of turn is held, by clearing its
 * due time, so that no claim reads it again; whatever ends a turn releases the next row.
 */
import { type Op, select } from "../../engine/op.ts";
import type { Transaction } from "../../engine/transaction.ts";
import { REQUESTS } from "./platform.ts";

const WAITING = "(status = 'pending' OR status = 'retrying')";
const HELD = `memql_order IS NOT NULL AND memql_due IS NULL AND ${WAITING}`;

export function orderOf(destination: string, orderKey: unknown): string | null {
  return orderKey ? JSON.stringify([destination, orderKey]) : null;
}

/**
 * Workers take turns to decide on ordered rows, or two could each start a row that the other cannot see yet. A worker
 * never waits for a row's lock, so this one cannot deadlock.
 */
export function lockOrders(tx: Transaction): Op<void> {
  return tx.dialect.lock("order");
}

/** The seqs of the rows whose turn it is. An order with a row that is being sent, or in doubt, has none. */
export function* rowsInTurn({ dialect }: Transaction, orders: Iterable<string>): Op<Set<number>> {
  const first = (status: string): string =>
    `(SELECT min(memql_seq) FROM ${REQUESTS} ${dialect.using("memql_outbound_order")}
      WHERE memql_order = orders.value AND status = '${status}' AND memql_done IS NULL)`;
  const rows = yield* select<(number | null)[]>(
    `SELECT ${["sending", "inDoubt", "pending", "retrying"].map(first).join(", ")} FROM ${dialect.texts("orders")}`,
    [dialect.list([...new Set(orders)])],
  );
  const free = rows.filter(([sending, inDoubt]) => sending === null && inDoubt === null);
  const seqs = free.map(([, , pending, retrying]) => Math.min(pending ?? Infinity, retrying ?? Infinity));
  return new Set(seqs.filter(Number.isFinite));
}

/** A row that is locked elsewhere is left to `releaseForgotten`. */
export function* releaseNext(tx: Transaction, orders: Iterable<string>): Op<void> {
  const { dialect } = tx;
  const seqs = yield* rowsInTurn(tx, orders);
  if (seqs.size === 0) return;
  const queues = yield* select<[string]>(
    `UPDATE ${REQUESTS} SET memql_due = coalesce("nextAttemptAt", "notBefore", "createdAt") WHERE memql_seq IN
       (SELECT memql_seq FROM ${REQUESTS} WHERE ${dialect.oneOf("memql_seq", "integer")}
        AND memql_due IS NULL AND ${WAITING} ${dialect.skipLocked})
     RETURNING memql_queue`,
    [dialect.list([...seqs])],
  );
  for (const [queue] of queues) tx.wakes.add(queue);
}

/** The safety net: looks at the next orders after `after` that hold rows, and gives the last one while there are more. */
export function* releaseForgotten(tx: Transaction, after: string, most: number): Op<string | undefined> {
  const next = (bound: string): string =>
    `(SELECT min(memql_order) FROM ${REQUESTS} ${tx.dialect.using("memql_outbound_held")}
      WHERE ${HELD} AND memql_order > ${bound})`;
  const rows = yield* select<[string]>(
    `WITH RECURSIVE orders (name) AS (SELECT ${next("?")} UNION ALL SELECT ${next("name")} FROM orders WHERE name IS NOT NULL)
     SELECT name FROM orders WHERE name IS NOT NULL LIMIT ${most}`,
    [after],
  );
  const orders = rows.map(([order]) => order);
  if (orders.length > 0) yield* releaseNext(tx, orders);
  return orders[most - 1];
}

/** How many rows of each destination are held, counted up to `most`. */
export function* countHeld({ dialect }: Transaction, destinations: string[], most: number): Op<Map<string, number>> {
  // An order goes on from such a start with a comma, which sorts just before the hyphen.
  const starts = destinations.map((destination) => `[${JSON.stringify(destination)}`);
  const rows = yield* select<[string, number]>(
    `SELECT starts.value, (SELECT count(*) FROM (
       SELECT 1 FROM ${REQUESTS} ${dialect.using("memql_outbound_held")}
       WHERE ${HELD} AND memql_order > starts.value AND memql_order < starts.value || '-' LIMIT ${most}
     ) AS held) FROM ${dialect.texts("starts")}`,
    [dialect.list(starts)],
  );
  return new Map(rows.map(([start, count]) => [JSON.parse(start.slice(1)) as string, count]));
}
