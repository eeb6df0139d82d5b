/** What a worker needs of whoever keeps the rows: the database on a node, the HTTP API on an agent. */
import type { Connection } from "../channels/channel.ts";
import type { Place } from "../rows/due.ts";
import type { Queue } from "../rows/queues.ts";
import type { Finding, Message, Report } from "../transports/message.ts";

/** Names one attempt, or one status query, under one lease. */
export interface Ticket {
  seq: number;
  claim: string;
  number: number;
}

export interface Claim {
  ticket: Ticket;
  message: Message;
  /** Counted from before the exchange was asked for, so the worker's idea of it ends first. */
  leaseMs: number;
  expiresInMs: number | undefined;
  /** Set for a status query: where the doubted attempt went. */
  askAbout: string | undefined;
  /** Its end may release the next row of its order. */
  ordered: boolean;
}

export type Outcome =
  | { kind: "attempt"; report: Report; bodySha256: string }
  | { kind: "statusQuery"; finding: Finding }
  | { kind: "unstarted" };

export interface Result {
  ticket: Ticket;
  outcome: Outcome;
  /** By `performance.now()` of the process that holds this object. */
  startedAt: number;
  durationMs: number;
}

/** The part of a connection that decides how many rows a lane may take. */
export type Limits = Pick<Connection, "concurrency" | "ratePerSecond">;

export interface Want {
  queue: string;
  /** For these rows there are free slots. */
  count: number;
  /** These would wait for one. */
  ahead: number;
  /** What the counts assume. If the connection now says otherwise, nothing is claimed. */
  limits: Limits;
  after?: Place;
  /** For a probe: the targets that have failed. */
  avoid?: string[];
}

export interface Supply {
  claims: Claim[];
  /** When to ask again; undefined when only a wake can bring more. */
  dueInMs?: number;
  after?: Place;
  limits: Limits;
  /** The connection is paused, or is somebody else's to deliver. */
  closed: boolean;
}

export interface Exchange {
  /** One for each want. */
  supplies: Supply[];
  /** The indexes of the results whose rows were locked, and which must be handed in again. */
  postponed: number[];
}

export interface Ledger {
  serves(queue: Queue): boolean;
  /** The queues that have rows. */
  scan(): Promise<[queue: string, dueInMs: number][]>;
  /** Stamps, and claims. After a rejection the same results may be handed in again. */
  exchange(results: Result[], wants: Want[]): Promise<Exchange>;
}

export function sameLimits(a: Limits, b: Limits): boolean {
  return a.concurrency === b.concurrency && a.ratePerSecond === b.ratePerSecond;
}

export function unstarted(ticket: Ticket): Result {
  return { ticket, outcome: { kind: "unstarted" }, startedAt: performance.now(), durationMs: 0 };
}
