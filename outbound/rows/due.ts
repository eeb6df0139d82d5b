/** Finding the rows that are due. */
import { type Cell, type Op, select } from "../../engine/op.ts";
import type { Transaction } from "../../engine/transaction.ts";
import { REQUESTS } from "./platform.ts";
import { selectDue as fromPostgres } from "./postgres/due.ts";
import { selectDue as fromSqlite } from "./sqlite/due.ts";

/** Bounds what a probe reads in search of another target. */
const PROBE_WINDOW = 20_000;

/** A row's due time and seq. */
export type Place = [due: number, seq: number];

export interface Range {
  queue: string;
  count: number;
  /** Where the last claim ended. A store may start there, and so miss rows that have come in before it since. */
  after: Place | undefined;
}

/** The first due rows of each queue, locked, in order within their queue. Rows that are locked elsewhere are passed over. */
export function selectDue(tx: Transaction, columns: string, ranges: Range[]): Op<Cell[][]> {
  return (tx.dialect.name === "sqlite" ? fromSqlite : fromPostgres)(tx, columns, ranges);
}

/** A due row with none of these targets, locked. It is looked for from the far end of the backlog. */
export function selectOther(tx: Transaction, columns: string, queue: string, targets: string[]): Op<Cell[][]> {
  const { dialect } = tx;
  return select(
    `SELECT ${columns} FROM ${REQUESTS} WHERE memql_due + 0 <= ? AND memql_seq = (
       SELECT memql_seq FROM (
         SELECT memql_seq, target FROM ${REQUESTS} ${dialect.using("memql_outbound_due")}
         WHERE memql_queue = ? AND memql_due <= ? ORDER BY memql_due DESC, memql_seq DESC LIMIT ${PROBE_WINDOW}
       ) AS newest WHERE NOT (${dialect.oneOf("target", "text")}) LIMIT 1
     ) ${dialect.skipLocked}`,
    [tx.now, queue, tx.now, dialect.list(targets)],
  );
}

/** When each queue's first row is due; null for one that is empty. */
export function readFirstDue({ dialect }: Transaction, queues: string[]): Op<[queue: string, dueAt: number | null][]> {
  return select(
    `SELECT queues.value, (SELECT min(memql_due) FROM ${REQUESTS} ${dialect.using("memql_outbound_due")}
                           WHERE memql_queue = queues.value AND memql_due IS NOT NULL)
     FROM ${dialect.texts("queues")}`,
    [dialect.list(queues)],
  );
}

/** Every queue that has rows. It steps from one queue's first row to the next one's, so their length does not matter. */
export function readQueues({ dialect }: Transaction): Op<[queue: string, dueAt: number][]> {
  const firstAfter = (queue: string): string =>
    `head.memql_seq = (SELECT memql_seq FROM ${REQUESTS} ${dialect.using("memql_outbound_due")}
                       WHERE memql_due IS NOT NULL AND memql_queue > ${queue} ORDER BY memql_queue, memql_due LIMIT 1)`;
  return select(
    `WITH RECURSIVE queues (name, due) AS (
       SELECT memql_queue, memql_due FROM ${REQUESTS} AS head WHERE ${firstAfter("''")}
       UNION ALL SELECT memql_queue, memql_due FROM queues CROSS JOIN ${REQUESTS} AS head WHERE ${firstAfter("queues.name")}
     ) SELECT name, due FROM queues`,
  );
}
