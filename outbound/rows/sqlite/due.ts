import { type Cell, type Op, select } from "../../../engine/op.ts";
import type { Transaction } from "../../../engine/transaction.ts";
import type { Range } from "../due.ts";
import { REQUESTS } from "../platform.ts";

/** The transaction has the file to itself, and a statement costs no round trip. */
export function* selectDue(tx: Transaction, columns: string, ranges: Range[]): Op<Cell[][]> {
  // With a bare parameter as its limit, SQLite would prepare the statement again at every run.
  const sql = `SELECT ${columns} FROM ${REQUESTS} INDEXED BY memql_outbound_due
    WHERE memql_queue = ? AND memql_due <= ? ORDER BY memql_due, memql_seq LIMIT ? + 0`;
  const found: Cell[][][] = [];
  for (const { queue, count } of ranges) found.push(yield* select(sql, [queue, tx.now, count]));
  return found.flat();
}
