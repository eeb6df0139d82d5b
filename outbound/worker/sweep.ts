/** What no claim would come across: leases that have run out, and waiting rows that have expired or been forgotten. */
import { leaseEnd } from "../../engine/guards.ts";
import { type Op, type Parameter, select } from "../../engine/op.ts";
import type { Transaction } from "../../engine/transaction.ts";
import { applyChanges, type Change } from "../rows/changes.ts";
import { lockOrders, releaseForgotten } from "../rows/order.ts";
import { REQUESTS } from "../rows/platform.ts";
import { readStates, type State } from "../rows/state.ts";
import { afterLease, expired } from "../rows/transitions.ts";
import { type Claimant, rulesFor } from "./claimant.ts";
import { type Stamped, summarize } from "./stamp.ts";

const AT_ONCE = 500;
const SOONEST_MS = 20;

interface Swept {
  found: boolean;
  /** When something may next be due. */
  nextInMs: number;
}

function expiring({ dialect }: Transaction): string {
  return `${dialect.using("memql_outbound_expiry")}
    WHERE "expiresAt" IS NOT NULL AND (status = 'pending' OR status = 'retrying')
    AND ${dialect.oneOf("medium", "text")} AND (channel IS NULL OR ${dialect.oneOf("channel", "text")})`;
}

function overdue(tx: Transaction, claimant: Claimant, row: State, holder: string | undefined): Change {
  const patch = { ...afterLease(row, tx.now, rulesFor(claimant, row.queue)), claim: null };
  const detail = `the lease of ${holder ?? "its claimant"} ran out with no result`;
  const entry = { claim: row.claim ?? undefined, number: row.attempts, node: claimant.node, startedAt: tx.now, detail };
  return { row, patch, entry: { kind: "lease", outcome: patch.status ?? row.status, ...entry } };
}

function* findOverdue(tx: Transaction, claimant: Claimant): Op<Change[]> {
  const { dialect } = tx;
  const rows = yield* readStates(
    `WHERE status = 'sending' AND ${leaseEnd("memql_claim")} <= ? LIMIT ${AT_ONCE} ${dialect.skipLocked}`,
    [tx.now],
  );
  // A row that was claimed anew during that statement came with its new claim, whose lease the statement could not see.
  const guards = yield* select<[string, string, number]>(
    `SELECT key, holder, expires_at FROM memql_guards WHERE ${dialect.oneOf("key", "text")}`,
    [dialect.list(rows.map(({ claim }) => claim))],
  );
  const leases = new Map(guards.map(([key, holder, endsAt]) => [key, { holder, endsAt }]));
  return rows.flatMap((row) => {
    const lease = leases.get(row.claim ?? "");
    return lease && lease.endsAt > tx.now ? [] : overdue(tx, claimant, row, lease?.holder);
  });
}

function* findChanges(tx: Transaction, claimant: Claimant, served: Parameter[]): Op<Change[]> {
  const { dialect } = tx;
  const lost = yield* findOverdue(tx, claimant);
  const stale = yield* readStates(`${expiring(tx)} AND "expiresAt" <= ? LIMIT ${AT_ONCE} ${dialect.skipLocked}`, [
    ...served,
    tx.now,
  ]);
  return [...lost, ...stale.map((row) => ({ row, patch: expired(row) }))];
}

export class Sweeper {
  readonly #claimant: Claimant;
  readonly #onStamped: (attempts: Stamped[]) => void;
  #lastOrder = "";
  #running: Promise<unknown> = Promise.resolve();

  constructor(claimant: Claimant, onStamped: (attempts: Stamped[]) => void) {
    this.#onStamped = onStamped;
    this.#claimant = claimant;
  }

  /** One at a time: a drain would pass over the rows that another sweep has locked, and end without them. */
  sweep(): Promise<Swept> {
    const swept = this.#running.then(() => this.#sweep());
    this.#running = swept.catch(() => {});
    return swept;
  }

  async #sweep(): Promise<Swept> {
    const claimant = this.#claimant;
    const { engine, settings, media, channels } = claimant;
    const served = [media, channels.keys()].map((names) => engine.store.dialect.list([...names]));
    const after = this.#lastOrder;
    const outcome = await engine.write(function* (tx) {
      const changes = yield* findChanges(tx, claimant, served);
      yield* lockOrders(tx);
      yield* applyChanges(tx, claimant, changes);
      const lastOrder = yield* releaseForgotten(tx, after, AT_ONCE);
      const [times = []] = yield* select<(number | null)[]>(
        `SELECT (SELECT min(${leaseEnd("memql_claim")}) FROM ${REQUESTS} WHERE status = 'sending'),
           (SELECT "expiresAt" FROM ${REQUESTS} ${expiring(tx)} ORDER BY "expiresAt" LIMIT 1)`,
        served,
      );
      return { changes, lastOrder, nextInMs: Math.min(...times.map((time) => (time ?? Infinity) - tx.now)) };
    });
    const lost = outcome.changes.flatMap(({ row, entry }) => (entry ? summarize(row, entry) : []));
    if (lost.length > 0) engine.options.log.warn({ rows: lost.length }, "recovered rows whose lease had run out");
    // An attempt that is to be taken again has not ended.
    this.#onStamped(lost.filter((attempt) => attempt.outcome !== "retrying"));
    this.#lastOrder = outcome.lastOrder ?? "";
    // A lease that starts after this sweep is seen by the next one before it ends.
    const latest = Math.min(settings.pollMs, settings.leaseMs, outcome.lastOrder === undefined ? Infinity : 1000);
    return { found: outcome.changes.length > 0, nextInMs: Math.min(Math.max(outcome.nextInMs, SOONEST_MS), latest) };
  }
}
