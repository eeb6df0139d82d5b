/** Claims due rows. The rows of one exchange share a lease in the guard ledger, and each names it. */

import { takeFreshGuard } from "../../engine/guards.ts";
import { type Op, send } from "../../engine/op.ts";
import type { Transaction } from "../../engine/transaction.ts";
import type { Channel, Connection } from "../channels/channel.ts";
import { sizeRefusal } from "../policy/size.ts";
import { applyChanges, type Change } from "../rows/changes.ts";
import { readConnections } from "../rows/connections.ts";
import { readFirstDue, selectDue, selectOther } from "../rows/due.ts";
import { lockOrders, rowsInTurn } from "../rows/order.ts";
import { REQUESTS } from "../rows/platform.ts";
import { parseQueue, type Queue } from "../rows/queues.ts";
import { claimed, expired, failed, isExpired, MOST_ASKS, nextAttempt } from "../rows/transitions.ts";
import type { Addressing, Message } from "../transports/message.ts";
import { CANDIDATE_COLUMNS, type Candidate, loadBodies, toCandidates } from "./candidates.ts";
import { type Claimant, rulesFor, serves } from "./claimant.ts";
import { type Claim, type Supply, sameLimits, type Want } from "./ledger.ts";

/** How much of one queue may be claimed beyond its free slots. */
const AHEAD_BYTES = 8_000_000;
/** When to look again at due rows that another transaction has locked. */
const LOCKED_MS = 25;
const NO_BODY = Buffer.alloc(0);

/** One want on its way to being met. */
interface Source {
  want: Want;
  queue: Queue;
  channel: Channel | undefined;
  connection: Connection | undefined;
  supply: Supply;
  candidates: Candidate[];
}

function* findSources(tx: Transaction, claimant: Claimant, wants: Want[]): Op<Source[]> {
  const queues = wants.map(({ queue }) => parseQueue(queue));
  const connections = yield* readConnections(tx, [...new Set(queues.flatMap(({ connection }) => connection ?? []))]);
  return queues.map((queue, index) => {
    const connection = queue.connection === undefined ? undefined : connections.get(queue.connection);
    const channel = queue.channel === undefined ? undefined : claimant.channels.get(queue.channel);
    const closed =
      !serves(claimant, queue) || connection?.paused === true || connection?.agentTag !== claimant.agentTag;
    const limits = closed ? {} : { concurrency: connection?.concurrency, ratePerSecond: connection?.ratePerSecond };
    const supply = { claims: [], limits, closed, dueInMs: closed ? undefined : 0 };
    return { want: wants[index] as Want, queue, channel, connection, supply, candidates: [] };
  });
}

function* findCandidates(tx: Transaction, sources: Source[]): Op<void> {
  for (const source of sources) {
    const { queue, avoid } = source.want;
    if (avoid) source.candidates = toCandidates(yield* selectOther(tx, CANDIDATE_COLUMNS, queue, avoid));
  }
  const rest = new Map(sources.filter(({ candidates }) => candidates.length === 0).map((one) => [one.queue.name, one]));
  const ranges = [...rest.values()].map(({ want }) => ({ ...want, count: want.count + want.ahead, after: want.after }));
  if (ranges.length === 0) return;
  for (const candidate of toCandidates(yield* selectDue(tx, CANDIDATE_COLUMNS, ranges))) {
    rest.get(candidate.row.queue.name)?.candidates.push(candidate);
  }
}

/** Holds the ordered rows whose turn has not come, and gives their seqs. */
function* holdOutOfTurn(tx: Transaction, sources: Source[]): Op<Set<number>> {
  const ordered = sources
    .flatMap(({ candidates }) => candidates.filter(({ row }) => row.order !== null))
    .map(({ row }) => row)
    .filter((row) => row.status !== "inDoubt" && !isExpired(row, tx.now));
  if (ordered.length === 0) return new Set();
  yield* lockOrders(tx);
  const inTurn = yield* rowsInTurn(
    tx,
    ordered.map(({ order }) => order as string),
  );
  const held = ordered.map(({ seq }) => seq).filter((seq) => !inTurn.has(seq));
  if (held.length > 0) {
    const { dialect } = tx;
    const sql = `UPDATE ${REQUESTS} SET memql_due = NULL WHERE ${dialect.oneOf("memql_seq", "integer")}`;
    yield* send(sql, [dialect.list(held)]);
  }
  return new Set(held);
}

/** Why the row cannot be sent, where that shows before its body is read. */
function obstacle(
  { settings }: Claimant,
  source: Source,
  { bytes }: Candidate,
): ["policy" | "config", string] | undefined {
  const { queue, channel, connection } = source;
  if (queue.connection !== undefined && !connection) {
    const code = JSON.stringify(queue.connection);
    return ["config", `there is no connection with the code ${code}; save it, then retry the row`];
  }
  if (channel && channel.medium !== queue.medium) {
    const cause = `the row was enqueued as ${queue.medium}, but the medium of channel ${channel.name} is now ${channel.medium}`;
    return ["config", `${cause}; change it back, then retry the row`];
  }
  const tooLarge = sizeRefusal(settings, bytes);
  return tooLarge === undefined ? undefined : ["policy", tooLarge];
}

/** The change for a due row that is not to be claimed. */
function settle(tx: Transaction, claimant: Claimant, source: Source, candidate: Candidate): Change | undefined {
  const { row } = candidate;
  const found = obstacle(claimant, source, candidate);
  if (row.status === "inDoubt") {
    const askable = source.channel?.statusPath !== undefined || source.queue.medium === "sftp";
    return askable && !found && row.asks < MOST_ASKS ? undefined : { row, patch: { due: null } };
  }
  if (isExpired(row, tx.now)) return { row, patch: expired(row) };
  if (!found) return undefined;
  const number = nextAttempt(row);
  const entry = { number, node: claimant.node, startedAt: tx.now, durationMs: 0, detail: found[1] };
  return {
    row,
    patch: { ...failed(...found), attempts: number },
    entry: { kind: "attempt", outcome: "failed", ...entry },
  };
}

class Batch {
  readonly changes: Change[] = [];
  readonly messages = new Map<number, Message>();
  /** The keys in the guard ledger, by the length of their lease. */
  readonly leases = new Map<number, string>();
  readonly #tx: Transaction;
  readonly #claimant: Claimant;
  readonly #newKey: () => string;
  #bytes = 0;

  constructor(tx: Transaction, claimant: Claimant, newKey: () => string) {
    this.#tx = tx;
    this.#claimant = claimant;
    this.#newKey = newKey;
  }

  /** Gives how many candidates it has dealt with. */
  fill(source: Source, held: Set<number>): number {
    const { settings, exchangeBytes = Infinity } = this.#claimant;
    const { timeoutMs } = rulesFor(this.#claimant, source.queue);
    // A channel's longer timeout lengthens the lease by as much.
    const leaseMs = settings.leaseMs + Math.max(0, timeoutMs - settings.timeoutMs);
    const { claims } = source.supply;
    let aheadBytes = 0;
    for (const [index, candidate] of source.candidates.entries()) {
      if (held.has(candidate.row.seq)) continue;
      const change = settle(this.#tx, this.#claimant, source, candidate);
      if (change) this.changes.push(change);
      else if (aheadBytes > AHEAD_BYTES || this.#bytes >= exchangeBytes) return index;
      else if (claims.push(this.#claim(source, candidate, timeoutMs, leaseMs)) > source.want.count) {
        aheadBytes += candidate.bytes;
      }
    }
    return source.candidates.length;
  }

  #claim({ queue, channel, connection }: Source, candidate: Candidate, timeoutMs: number, leaseMs: number): Claim {
    const { row, key, subject, dedupeKey } = candidate;
    const { now } = this.#tx;
    const claim = this.leases.getOrInsertComputed(leaseMs, this.#newKey);
    const addressing: Addressing = channel
      ? { kind: "channel", channel, connection, idempotencyKey: key }
      : { kind: "direct", target: key };
    const { medium, atMostOnce } = queue;
    const message = { id: row.id, medium, atMostOnce, addressing, body: NO_BODY, subject, dedupeKey, timeoutMs };
    this.messages.set(row.seq, message);
    this.#bytes += candidate.bytes;

    const asking = row.status === "inDoubt";
    const patch = asking ? { claim, asks: row.asks + 1, due: Math.ceil(now + leaseMs) } : claimed(row, claim);
    this.changes.push({
      row,
      patch: atMostOnce && !asking ? { ...patch, address: this.#claimant.addressHash(addressing) ?? null } : patch,
    });
    return {
      ticket: { seq: row.seq, claim, number: asking ? row.attempts : nextAttempt(row) },
      message,
      leaseMs,
      expiresInMs: asking || row.expiresAt === null ? undefined : row.expiresAt - now,
      askAbout: asking ? (candidate.addressHash ?? "") : undefined,
      ordered: row.order !== null,
    };
  }
}

function* sayWhenDue(tx: Transaction, short: Source[]): Op<void> {
  if (short.length === 0) return;
  const times = new Map(
    yield* readFirstDue(
      tx,
      short.map(({ queue }) => queue.name),
    ),
  );
  for (const { queue, supply, candidates, want } of short) {
    const dueAt = times.get(queue.name) ?? null;
    const locked = candidates.length === 0 && want.after === undefined;
    supply.dueInMs = dueAt === null ? undefined : Math.max(dueAt - tx.now, locked && dueAt <= tx.now ? LOCKED_MS : 0);
  }
}

export function* claim(tx: Transaction, claimant: Claimant, wants: Want[], newKey: () => string): Op<Supply[]> {
  const sources = yield* findSources(tx, claimant, wants);
  const open = sources.filter(({ want, supply }) => !supply.closed && sameLimits(want.limits, supply.limits));
  yield* findCandidates(tx, open);
  const held = yield* holdOutOfTurn(tx, open);

  const batch = new Batch(tx, claimant, newKey);
  const short: Source[] = [];
  for (const source of open) {
    const { candidates, want, supply } = source;
    const last = candidates[batch.fill(source, held) - 1];
    if (candidates.length < want.count + want.ahead) short.push(source);
    else if (last && !want.avoid) supply.after = [last.due, last.row.seq];
  }
  for (const [leaseMs, key] of batch.leases) yield* takeFreshGuard(tx, key, claimant.node, leaseMs);
  yield* applyChanges(tx, claimant, batch.changes);
  yield* loadBodies(tx, claimant, batch.messages);
  yield* sayWhenDue(tx, short);
  return sources.map(({ supply }) => supply);
}
