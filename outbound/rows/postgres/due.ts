import { type Cell, type Op, select } from "../../../engine/op.ts";
import type { Transaction } from "../../../engine/transaction.ts";
import type { Range } from "../due.ts";
import { REQUESTS } from "../platform.ts";

/** Claimed rows stay in the index until a vacuum, so a claim in a backlog starts where the last one ended. */
export function selectDue(tx: Transaction, columns: string, ranges: Range[]): Op<Cell[][]> {
  return select(
    `SELECT due.* FROM unnest(?::text[], ?::bigint[], ?::bigint[], ?::bigint[]) AS range (queue, count, due, seq)
     CROSS JOIN LATERAL (
       SELECT ${columns} FROM ${REQUESTS}
       WHERE memql_queue = range.queue AND memql_due <= ? AND (memql_due, memql_seq) > (range.due, range.seq)
         AND memql_due >= range.due
       ORDER BY memql_due, memql_seq LIMIT range.count FOR UPDATE SKIP LOCKED
     ) AS due`,
    [
      ranges.map(({ queue }) => queue),
      ranges.map(({ count }) => count),
      ranges.map(({ after }) => after?.[0] ?? Number.MIN_SAFE_INTEGER),
      ranges.map(({ after }) => after?.[1] ?? 0),
      tx.now,
    ],
  );
}
