/** Runs one automation's due events. Each run commits together with the removal of its event. */
import { LIMITS, MemqlError, messageOf } from "../../dsl/index.ts";
import type { Context, Written } from "../calls/context.ts";
import { runsInStep } from "../calls/effects.ts";
import { type Op, select, send } from "../op.ts";
import { storable } from "../tables/columns.ts";
import { apart, type Job, together } from "../together.ts";
import type { Transaction } from "../transaction.ts";
import type { CompiledAutomation, Payload } from "./automation.ts";
import { chainOf } from "./emit.ts";

const RUN_ATTEMPTS = 5;
const BATCH = 250;
const BATCH_WITH_LARGE = 20;
/** A batch holds its locks, and with SQLite the event loop. After this long its other events wait for the next one. */
const BATCH_MS = 200;
/** A run that meets a row which somebody holds for long is put off, so that other runs need not wait with it. */
const RUN_WAIT_MS = 500;
const LONGEST_ERROR = 2000;

interface Event {
  seq: number;
  rowId: string;
  payload: string;
  chain: string[];
  attempts: number;
  /** Never before that of an earlier event of its row. */
  dueAt: number;
}

export interface Failure {
  automation: string;
  rowId: string;
  reason: string;
  parked: boolean;
}

export interface Consumer {
  automation: CompiledAutomation;
  context(tx: Transaction, chain: string[]): Context;
  /** The pause after a run's first failure. Each further one is four times as long. */
  retryMs: number;
  /** A dry run takes only the events that it raised itself. */
  only?: { afterSeq: number; now: number };
}

export interface Consumed {
  /** How many due events it found; 0 too while another node runs the automation. */
  seen: number;
  failures: Failure[];
  /** The writes of each run that succeeded, if its context collected them. */
  traces: Written[][];
}

class ChainTooLong extends MemqlError {}

/** The events whose turn it is. Those behind an unfinished event of the same row are put to sleep. */
function* take(tx: Transaction, { automation, only }: Consumer): Op<{ events: Event[]; seen: number }> {
  const { registration } = automation;
  const own = only ? `AND memql_seq > ${only.afterSeq} AND created_at = ${only.now}` : "";
  const rows = yield* select<[number, string, string, string | null, number, number, number | null]>(
    `SELECT memql_seq, row_id, payload, chain, attempts, due_at,
       (SELECT max(earlier.memql_seq) FROM memql_events AS earlier ${tx.dialect.using("memql_events_row")}
        WHERE earlier.subscription = e.subscription AND earlier.row_id = e.row_id AND earlier.memql_seq < e.memql_seq)
     FROM memql_events AS e WHERE subscription = ? AND due_at <= ? ${own} ORDER BY due_at, memql_seq LIMIT ?`,
    [registration.key, tx.now, registration.large ? BATCH_WITH_LARGE : BATCH],
  );
  const events = new Map<number, Event>();
  const waiting: number[] = [];
  for (const [seq, rowId, payload, chain, attempts, ownDueAt, previous] of rows.toSorted((a, b) => a[0] - b[0])) {
    // A schedule's ticks belong to no row, so one that fails does not hold back the next.
    const inTurn = previous === null || rowId === "" || events.has(previous) || previous <= (only?.afterSeq ?? 0);
    const dueAt = Math.max(ownDueAt, events.get(previous ?? 0)?.dueAt ?? 0);
    if (inTurn) events.set(seq, { seq, rowId, payload, chain: chainOf(chain), attempts, dueAt });
    else waiting.push(seq);
  }
  if (waiting.length > 0) {
    const picked = tx.dialect.oneOf("memql_seq", "integer");
    yield* send(`UPDATE memql_events SET due_at = NULL WHERE ${picked}`, [tx.dialect.list(waiting)]);
  }
  // A batch may be cut short, so retries must not always come first.
  return { events: [...events.values()].sort((a, b) => a.dueAt - b.dueAt), seen: rows.length };
}

function* runEvent(tx: Transaction, consumer: Consumer, event: Event): Op<Written[] | undefined> {
  const { automation } = consumer;
  const payload = JSON.parse(event.payload) as Payload;
  const context = consumer.context(tx, [...event.chain, automation.declaration.name]);
  if (!automation.passes(payload, context)) return undefined;
  if (context.chain.length > LIMITS.chainDepth) {
    throw new ChainTooLong(
      "limitExceeded",
      `automations triggered each other more than ${LIMITS.chainDepth} deep: ${context.chain.join(" -> ")}; add a @filter that ends the chain`,
    );
  }
  yield* automation.run(context, payload);
  return context.trace;
}

interface Progress {
  /** Runs even after the deadline. */
  first: Event | undefined;
  deadline: number;
  blockedRows: Set<string>;
  done: Event[];
  traces: Written[][];
}

function* runInTurn(tx: Transaction, consumer: Consumer, event: Event, progress: Progress): Op<void> {
  if (event !== progress.first && performance.now() > progress.deadline) return;
  if (event.rowId !== "" && progress.blockedRows.has(event.rowId)) return;
  const trace = yield* runEvent(tx, consumer, event);
  if (trace) progress.traces.push(trace);
  progress.done.push(event);
}

/** Removes events, and wakes those that waited behind them. */
export function* removeEvents(tx: Transaction, key: string, events: { seq: number; rowId: string }[]): Op<void> {
  if (events.length === 0) return;
  const { dialect } = tx;
  yield* send(`DELETE FROM memql_events WHERE ${dialect.oneOf("memql_seq", "integer")}`, [
    dialect.list(events.map(({ seq }) => seq)),
  ]);
  yield* send(
    `UPDATE memql_events ${dialect.using("memql_events_asleep")} SET due_at = created_at
     WHERE subscription = ? AND ${dialect.oneOf("row_id", "text")} AND due_at IS NULL AND parked_at IS NULL`,
    [key, dialect.list(events.map(({ rowId }) => rowId))],
  );
}

function* recordFailure(tx: Transaction, consumer: Consumer, event: Event, error: unknown): Op<Failure> {
  // Waiting in vain for somebody else's lock is no fault of the run.
  const attempts = event.attempts + (error instanceof MemqlError && error.retryable ? 0 : 1);
  const parked = attempts >= RUN_ATTEMPTS || error instanceof ChainTooLong;
  const reason = storable(messageOf(error).slice(0, LONGEST_ERROR));
  const dueAt = parked ? null : Math.ceil(tx.now + consumer.retryMs * 4 ** event.attempts);
  yield* send("UPDATE memql_events SET attempts = ?, last_error = ?, due_at = ?, parked_at = ? WHERE memql_seq = ?", [
    attempts,
    reason,
    dueAt,
    parked ? tx.now : null,
    event.seq,
  ]);
  return { automation: consumer.automation.declaration.name, rowId: event.rowId, reason, parked };
}

export function lockName(key: string): string {
  return `automation ${key}`;
}

/**
 * One batch. Unless `careful`, the first failed run fails the whole op, which is then to be run again with care.
 * One node at a time runs an automation, which is what keeps a row's events in order.
 */
export function* consume(tx: Transaction, consumer: Consumer, careful: boolean): Op<Consumed> {
  const { automation } = consumer;
  const { key } = automation.registration;
  if (!(yield* tx.dialect.tryLock(lockName(key)))) return { seen: 0, failures: [], traces: [] };
  yield* tx.dialect.waitAtMost(RUN_WAIT_MS);
  const { events, seen } = yield* take(tx, consumer);

  const errors = new Map<Event, unknown>();
  const deadline = performance.now() + BATCH_MS;
  const progress: Progress = { first: events[0], deadline, blockedRows: new Set(), done: [], traces: [] };
  const { blockedRows, done, traces } = progress;
  const jobs = events.map(
    (event): Job<void> => ({
      key: runsInStep(automation.effects) ? automation : undefined,
      start: () => runInTurn(tx, consumer, event, progress),
      failed(error) {
        errors.set(event, error);
        blockedRows.add(event.rowId);
      },
    }),
  );
  yield* careful ? apart(tx, jobs) : together(tx, jobs);

  yield* removeEvents(
    tx,
    key,
    done.filter((event) => !errors.has(event)),
  );
  const failures: Failure[] = [];
  for (const [event, error] of errors) failures.push(yield* recordFailure(tx, consumer, event, error));
  return { seen, failures, traces };
}

/** When each subscription's next event is due. */
export function* nextDue(tx: Transaction, keys: string[]): Op<[key: string, dueAt: number | null][]> {
  return yield* select(
    `SELECT keys.value, (SELECT min(due_at) FROM memql_events WHERE subscription = keys.value AND due_at IS NOT NULL)
     FROM ${tx.dialect.texts("keys")}`,
    [tx.dialect.list(keys)],
  );
}
