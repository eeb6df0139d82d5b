import { type Cell, type Op, select, send } from "../../engine/op.ts";
import type { Column } from "../../engine/store.ts";
import type { Transaction } from "../../engine/transaction.ts";
import type { LogEntry } from "../operator/operations.ts";

export interface Entry extends Omit<LogEntry, "startedAt"> {
  startedAt: number;
  /** The claim that it reports on. */
  claim?: string;
}

const COLUMNS: Column[] = [
  { name: "request", type: "integer" },
  { name: "claim", type: "text" },
  { name: "logged_at", type: "integer" },
  { name: "kind", type: "text" },
  { name: "number", type: "integer" },
  { name: "node", type: "text" },
  { name: "started_at", type: "integer" },
  { name: "duration_ms", type: "integer" },
  { name: "target", type: "text" },
  { name: "body_sha256", type: "text" },
  { name: "request_headers", type: "text" },
  { name: "response_status", type: "integer" },
  { name: "excerpt", type: "text" },
  { name: "outcome", type: "text" },
  { name: "detail", type: "text" },
];

export function entryCells(seq: number, entry: Entry, now: number): Cell[] {
  return [
    seq,
    entry.claim ?? null,
    now,
    entry.kind,
    entry.number,
    entry.node,
    entry.startedAt,
    entry.durationMs ?? null,
    entry.target ?? null,
    entry.bodySha256 ?? null,
    entry.requestHeaders ? JSON.stringify(entry.requestHeaders) : null,
    entry.responseStatus ?? null,
    entry.excerpt ?? null,
    entry.outcome,
    entry.detail ?? null,
  ];
}

export function writeEntries(tx: Transaction, entries: Cell[][]): Op<void> {
  return tx.dialect.insertAll("memql_outbound_log", COLUMNS, entries);
}

/** Whether this claim on this row outlived its lease, and has not been heard from since. */
export function* isOverdue(seq: number, claim: string): Op<boolean> {
  const kinds = yield* select<[string]>("SELECT kind FROM memql_outbound_log WHERE request = ? AND claim = ?", [
    seq,
    claim,
  ]);
  return kinds.length === 1 && kinds[0]?.[0] === "lease";
}

export function removeEntries({ dialect }: Transaction, seqs: number[]): Op<void> {
  return send(`DELETE FROM memql_outbound_log WHERE ${dialect.oneOf("request", "integer")}`, [dialect.list(seqs)]);
}
