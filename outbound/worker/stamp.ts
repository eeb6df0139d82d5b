/** Writes results. Only the holder of a row's claim moves the row, except that a success always counts. */
import { type Op, select } from "../../engine/op.ts";
import type { Transaction } from "../../engine/transaction.ts";
import { type Entry, isOverdue } from "../rows/attempt-log.ts";
import { applyChanges, type Change } from "../rows/changes.ts";
import { lockOrders } from "../rows/order.ts";
import { REQUESTS } from "../rows/platform.ts";
import { cleared } from "../rows/queues.ts";
import { type Patch, readStates, type State } from "../rows/state.ts";
import { afterAttempt, afterFinding, givenBack } from "../rows/transitions.ts";
import type { Medium, Status } from "../states.ts";
import type { Finding, Report } from "../transports/message.ts";
import { type Claimant, rulesFor } from "./claimant.ts";
import type { Result } from "./ledger.ts";

/** An attempt that has been stamped. `latencyMs` is from staging, or `notBefore`, to delivery. */
export interface Stamped {
  id: string;
  medium: Medium;
  number: number;
  outcome: Status;
  durationMs: number;
  latencyMs: number | undefined;
  error: string | undefined;
}

/** What a result says, before it is known whether it is in time. */
interface Reading {
  patch: Patch;
  entry: Entry;
  answer: Report | Finding;
}

function read(tx: Transaction, claimant: Claimant, row: State, result: Result, clock: number): Reading | undefined {
  const { ticket, outcome } = result;
  if (outcome.kind === "unstarted") return undefined;
  const rules = rulesFor(claimant, row.queue);
  const durationMs = Math.round(result.durationMs);
  const startedAt = Math.round(tx.now - (clock - result.startedAt));
  const endedAt = Math.min(tx.now, Math.round(tx.now - (clock - result.startedAt - result.durationMs)));
  let patch: Patch;
  let detail: string | undefined;
  if (outcome.kind === "statusQuery") {
    patch = afterFinding(row, outcome.finding, tx.now, rules);
    detail = outcome.finding.detail;
  } else {
    const { verdict } = outcome.report;
    if (verdict.kind === "unstarted") return undefined;
    patch = afterAttempt(row, { verdict, startedAt, endedAt }, tx.now, rules);
    detail = verdict.kind === "sent" ? undefined : verdict.error;
  }
  const answer = outcome.kind === "attempt" ? outcome.report : outcome.finding;
  const entry: Entry = {
    kind: outcome.kind,
    claim: ticket.claim,
    number: ticket.number,
    node: claimant.node,
    startedAt,
    durationMs,
    target: answer.target,
    bodySha256: outcome.kind === "attempt" ? outcome.bodySha256 : undefined,
    requestHeaders: answer.requestHeaders,
    responseStatus: answer.responseStatus,
    excerpt: answer.excerpt,
    outcome: patch.status ?? "inDoubt",
    detail,
  };
  return { patch, entry, answer };
}

function accept(row: State, { patch, entry, answer }: Reading): Change {
  const change: Change = { row, patch, entry };
  if (row.retakes > 0) Object.assign(patch, { retakes: 0, queue: cleared(row.queue.name) });
  if (answer.externalId !== undefined) patch.externalId = answer.externalId;
  if (row.queue.channel !== undefined && (entry.kind !== "statusQuery" || patch.status === "sent")) {
    patch.responseStatus = answer.responseStatus ?? null;
    change.responseBody = answer.responseBody ?? null;
  }
  return change;
}

function inTime(tx: Transaction, row: State, reading: Reading | undefined): Change {
  if (reading) return accept(row, reading);
  return { row, patch: row.status === "sending" ? givenBack(row, tx.now) : { due: tx.now, asks: row.asks - 1 } };
}

function late(row: State, reading: Reading | undefined): Change {
  if (reading?.entry.kind === "attempt") reading.entry.kind = "late";
  const succeeded = reading?.patch.status === "sent" && row.status !== "sent";
  // If the new claimant dies now, its lease is never swept, and nothing else in the log tells of its request.
  if (succeeded && row.status === "sending")
    reading.entry.detail = "the row had been claimed again, so it may arrive twice";
  return succeeded ? accept(row, reading) : { row, patch: {}, entry: reading?.entry };
}

function* existing({ dialect }: Transaction, seqs: number[]): Op<Set<number>> {
  const sql = `SELECT memql_seq FROM ${REQUESTS} WHERE ${dialect.oneOf("memql_seq", "integer")}`;
  return new Set((yield* select<[number]>(sql, [dialect.list(seqs)])).map(([seq]) => seq));
}

export function summarize(row: State, entry: Entry): Stamped {
  const { number, outcome, startedAt, durationMs = 0, detail: error } = entry;
  const since = Math.max(row.createdAt, row.notBefore ?? 0);
  const latencyMs = outcome === "sent" ? Math.max(0, startedAt + durationMs - since) : undefined;
  return { id: row.id, medium: row.queue.medium, number, outcome, durationMs, latencyMs, error };
}

/** `postponed` are the results whose rows are locked elsewhere: waiting for one would hold up every lane. */
export function* stamp(
  tx: Transaction,
  claimant: Claimant,
  results: Result[],
): Op<{ postponed: Result[]; stamped: Stamped[] }> {
  if (results.length === 0) return { postponed: [], stamped: [] };
  const { dialect } = tx;
  const clock = performance.now();
  const seqs = results.map(({ ticket }) => ticket.seq);
  const locked = yield* readStates(`WHERE ${dialect.oneOf("memql_seq", "integer")} ${dialect.skipLocked}`, [
    dialect.list(seqs),
  ]);
  const rows = new Map(locked.map((row) => [row.seq, row]));
  const changes: Change[] = [];
  const missed: Result[] = [];
  for (const result of results) {
    const { seq, claim } = result.ticket;
    const row = rows.get(seq);
    if (!row) {
      missed.push(result);
      continue;
    }
    const holds = row.claim === claim;
    // Anything else has been stamped before, or was never claimed.
    if (!holds && !(yield* isOverdue(seq, claim))) continue;
    const reading = read(tx, claimant, row, result, clock);
    const timely = holds && (row.status === "sending" || row.status === "inDoubt");
    const change = timely ? inTime(tx, row, reading) : late(row, reading);
    if (holds) change.patch.claim = null;
    changes.push(change);
    rows.delete(seq);
  }
  if (changes.some(({ row }) => row.order !== null)) yield* lockOrders(tx);
  yield* applyChanges(tx, claimant, changes);
  const present =
    missed.length === 0
      ? undefined
      : yield* existing(
          tx,
          missed.map(({ ticket }) => ticket.seq),
        );
  const stamped = changes.flatMap(({ row, entry }) => (entry?.kind === "attempt" ? summarize(row, entry) : []));
  return { postponed: missed.filter(({ ticket }) => present?.has(ticket.seq)), stamped };
}
