/** Due rows, and the messages that they become. */
import { type Cell, type Op, select } from "../../engine/op.ts";
import type { Transaction } from "../../engine/transaction.ts";
import { type Platform, requestTable } from "../rows/platform.ts";
import { STATE_COLUMNS, STATE_WIDTH, type State, toStates } from "../rows/state.ts";
import type { Attachment, Message } from "../transports/message.ts";

export interface Candidate {
  row: State;
  due: number;
  bytes: number;
  /** A direct row's target, or a channel row's idempotency key. */
  key: string;
  subject: string | undefined;
  dedupeKey: string | undefined;
  addressHash: string | undefined;
}

export const CANDIDATE_COLUMNS = `${STATE_COLUMNS}, memql_due, memql_bytes, coalesce(target, "idempotencyKey"), subject,
  "dedupeKey", memql_address`;

export function toCandidates(rows: Cell[][]): Candidate[] {
  return toStates(rows).map((row, index) => {
    const cells = rows[index] as Cell[];
    return {
      row,
      due: cells[STATE_WIDTH],
      bytes: cells[STATE_WIDTH + 1],
      key: cells[STATE_WIDTH + 2],
      subject: cells[STATE_WIDTH + 3] ?? undefined,
      dedupeKey: cells[STATE_WIDTH + 4] || undefined,
      addressHash: cells[STATE_WIDTH + 5] ?? undefined,
    } as Candidate;
  });
}

function* readLarge(tx: Transaction, platform: Platform, field: string, seqs: number[]): Op<[number, Buffer][]> {
  const table = requestTable(platform).large.find((column) => column.field.name === field)?.table;
  if (seqs.length === 0) return [];
  const sql = `SELECT memql_seq, value FROM ${table} WHERE ${tx.dialect.oneOf("memql_seq", "integer")}`;
  return yield* select(sql, [tx.dialect.list(seqs)]);
}

/** Fills in the bodies of messages whose rows are locked. They stay bytes all the way to the socket. */
export function* loadBodies(tx: Transaction, platform: Platform, bySeq: Map<number, Message>): Op<void> {
  const seqs = [...bySeq.keys()];
  const mails = seqs.filter((seq) => bySeq.get(seq)?.medium === "email");
  const at = (seq: number): Message => bySeq.get(seq) as Message;
  for (const [seq, bytes] of yield* readLarge(tx, platform, "body", seqs)) at(seq).body = bytes;
  for (const [seq, bytes] of yield* readLarge(tx, platform, "htmlBody", mails)) at(seq).htmlBody = bytes;
  for (const [seq, bytes] of yield* readLarge(tx, platform, "attachments", mails)) {
    at(seq).attachments = JSON.parse(String(bytes)) as Attachment[];
  }
}
