/** The one place that writes a row's status, with all that must commit with it. */
import { chainOf, type Change as EventChange } from "../../engine/events/emit.ts";
import type { Cell, Op } from "../../engine/op.ts";
import type { Column, ColumnType } from "../../engine/store.ts";
import { PER_MINUTE } from "../../engine/tallies.ts";
import type { Transaction } from "../../engine/transaction.ts";
import { isCompleted, type Status } from "../states.ts";
import { type Entry, entryCells, writeEntries } from "./attempt-log.ts";
import { releaseNext } from "./order.ts";
import { type Platform, REQUEST_CONCEPT, REQUESTS, requestTable } from "./platform.ts";
import type { Patch, State } from "./state.ts";

export interface Change {
  /** Locked, and in no other change of the same call. */
  row: State;
  patch: Patch;
  entry?: Entry;
  responseBody?: string | null;
}

const field = (name: string, type: ColumnType): Column => ({ name: `"${name}"`, type });
const COLUMNS: Record<keyof Patch, Column> = {
  status: field("status", "text"),
  attempts: field("attempts", "integer"),
  lastError: field("lastError", "text"),
  errorClass: field("errorClass", "text"),
  nextAttemptAt: field("nextAttemptAt", "integer"),
  sentAt: field("sentAt", "integer"),
  externalId: field("externalId", "text"),
  responseStatus: field("responseStatus", "integer"),
  acknowledgedAt: field("acknowledgedAt", "integer"),
  updatedAt: field("updatedAt", "integer"),
  queue: field("memql_queue", "text"),
  due: field("memql_due", "integer"),
  claim: field("memql_claim", "text"),
  address: field("memql_address", "text"),
  spent: field("memql_spent", "integer"),
  retakes: field("memql_retakes", "integer"),
  asks: field("memql_asks", "integer"),
  chain: field("memql_chain", "text"),
  done: field("memql_done", "integer"),
};

/** The tallies that the history is drawn from. */
export const OUTCOME_TALLIES = {
  sent: `${PER_MINUTE}sent`,
  retrying: `${PER_MINUTE}retrying`,
  failed: `${PER_MINUTE}failed`,
  inDoubt: `${PER_MINUTE}inDoubt`,
} satisfies Partial<Record<Status, string>>;

function move(tx: Transaction, platform: Platform, { row, patch, entry }: Change, status: Status): void {
  tx.tally(row.status, -1);
  tx.tally(status, 1);
  const completed = isCompleted(status);
  // A claim that is given back has no entry, and is no outcome.
  const outcome = (OUTCOME_TALLIES as Partial<Record<Status, string>>)[status];
  if (outcome !== undefined && (entry || completed)) tx.tally(outcome, 1);
  if (!completed && !isCompleted(row.status)) return;
  patch.done = completed ? tx.now : null;
  const { channel } = row.queue;
  if (channel === undefined) return;
  patch.acknowledgedAt = completed && platform.channels.get(channel)?.autoAcknowledge ? tx.now : null;
}

function* writePatches(tx: Transaction, changes: Change[]): Op<void> {
  const alike = new Map<string, Cell[][]>();
  for (const { row, patch } of changes) {
    const keys = Object.keys(patch).join();
    const cells: Cell[] = Object.values(patch);
    cells.push(row.seq);
    const rows = alike.get(keys);
    if (rows) rows.push(cells);
    else if (keys !== "") alike.set(keys, [cells]);
  }
  for (const [keys, rows] of alike) {
    const columns = keys.split(",").map((key) => COLUMNS[key as keyof Patch]);
    yield* tx.dialect.updateAll(REQUESTS, columns, rows);
  }
}

function* writeAnswers(platform: Platform, changes: Change[]): Op<void> {
  const table = requestTable(platform);
  const column = table.large.find(({ field }) => field.name === "responseBody");
  const answered = changes.filter(({ responseBody }) => responseBody !== undefined);
  if (!column || answered.length === 0) return;
  yield* table.replaceLarge(
    column,
    answered.map(({ row, responseBody = null }) => [row.seq, responseBody]),
  );
}

function* raiseEvents(tx: Transaction, platform: Platform, changes: Change[]): Op<void> {
  const subscribers = tx.subscribers(REQUEST_CONCEPT, "node.updated");
  if (subscribers.length === 0) return;
  const visible = changes.filter(({ patch }) => patch.updatedAt !== undefined);
  const bySeq = new Map(visible.map((change) => [change.row.seq, change]));
  if (bySeq.size === 0) return;
  const table = requestTable(platform);
  const stored = yield* table.selectSeqs([...bySeq.keys()]);
  if (subscribers.some(({ large }) => large)) yield* table.loadLarge(stored);
  const events = stored.map(({ seq, row: after }): EventChange => {
    const { row, patch } = bySeq.get(seq) as Change;
    return { row: after, oldStatus: row.status, chain: chainOf(patch.chain === undefined ? row.chain : patch.chain) };
  });
  yield* platform.engine.events.emit(tx, table, "node.updated", events);
}

export function* applyChanges(tx: Transaction, platform: Platform, changes: Change[]): Op<void> {
  if (changes.length === 0) return;
  const entries: Cell[][] = [];
  const orders: string[] = [];
  for (const change of changes) {
    const { row, patch, entry } = change;
    if (patch.status !== undefined) move(tx, platform, change, patch.status);
    if (patch.status ?? patch.lastError ?? patch.acknowledgedAt) patch.updatedAt = tx.now;
    if (typeof patch.due === "number") tx.wakes.add(patch.queue ?? row.queue.name);
    if (row.order !== null && patch.status !== undefined && patch.status !== "sending") orders.push(row.order);
    if (entry) entries.push(entryCells(row.seq, entry, tx.now));
  }
  yield* writePatches(tx, changes);
  yield* writeAnswers(platform, changes);
  if (entries.length > 0) yield* writeEntries(tx, entries);
  if (orders.length > 0) yield* releaseNext(tx, orders);
  yield* raiseEvents(tx, platform, changes);
}
