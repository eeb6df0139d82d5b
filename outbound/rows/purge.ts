import { type Op, select } from "../../engine/op.ts";
import type { Transaction } from "../../engine/transaction.ts";
import type { Status } from "../states.ts";
import { possibleIds } from "./actions.ts";
import { removeEntries } from "./attempt-log.ts";
import { leaveTombstones } from "./keys.ts";
import { type Platform, REQUESTS, requestTable } from "./platform.ts";

/** Completed by the time that is the parameter, and not waiting to be acknowledged. */
export const PURGEABLE = `memql_done <= ? AND (channel || '' IS NULL OR "acknowledgedAt" IS NOT NULL)`;

/** Removes those of the rows that may be purged, and gives their number. */
export function* purgeRows(tx: Transaction, platform: Platform, ids: string[], cutoff: number): Op<number> {
  const { dialect } = tx;
  const rows = yield* select<[number, Status]>(
    `SELECT memql_seq, status FROM ${REQUESTS} WHERE ${dialect.oneOf("id", "text")} AND ${PURGEABLE} ${dialect.skipLocked}`,
    [dialect.list(possibleIds(ids)), cutoff],
  );
  if (rows.length === 0) return 0;
  const seqs = rows.map(([seq]) => seq);
  for (const [, status] of rows) tx.tally(status, -1);
  yield* leaveTombstones(tx, seqs);
  yield* removeEntries(tx, seqs);
  yield* requestTable(platform).remove(seqs);
  return rows.length;
}
