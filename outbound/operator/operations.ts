/** What an operator can see and do. The command line, the HTTP API and the console all go through this. */
import type { Connection } from "../channels/channel.ts";
import type { Delivery, ErrorClass, Medium, Resolution, Status } from "../states.ts";

/** Times are RFC 3339 UTC. */
type Time = string;

export interface RowFilter {
  status?: Status;
  channel?: string;
  /** An origin, `connection:CODE`, `channel:NAME` (for rows with no connection), or `mail`. */
  destination?: string;
  errorClass?: ErrorClass;
  /** Staged at or after this time. */
  since?: Time;
  /** An exact id, idempotency key or dedupe key. */
  search?: string;
}

export type Selection = { ids: string[] } | { filter: RowFilter };

/** A row without its bodies, attachments and stored answer. */
export interface RowSummary {
  id: string;
  createdAt: Time;
  updatedAt: Time;
  medium: Medium;
  status: Status;
  attempts: number;
  destination: string;
  target?: string;
  subject?: string;
  dedupeKey?: string;
  requestedBy?: string;
  orderKey?: string;
  notBefore?: Time;
  expiresAt?: Time;
  lastError?: string;
  errorClass?: ErrorClass;
  nextAttemptAt?: Time;
  sentAt?: Time;
  externalId?: string;
  channel?: string;
  delivery?: Delivery;
  connection?: string;
  idempotencyKey?: string;
  requestHash?: string;
  responseStatus?: number;
  acknowledgedAt?: Time;
}

export interface LogEntry {
  /** `late` is the answer to an attempt whose lease had run out; `lease` records that one ran out. */
  kind: "attempt" | "late" | "lease" | "statusQuery" | "operator";
  /** The attempt's number; for other kinds, the number of the last attempt. */
  number: number;
  node: string;
  startedAt: Time;
  durationMs?: number;
  target?: string;
  bodySha256?: string;
  requestHeaders?: Record<string, string>;
  responseStatus?: number;
  excerpt?: string;
  /** The status that it gave the row, or would have given it had it not been late. */
  outcome: Status;
  /** The error, the finding, or the operator's action and note. */
  detail?: string;
}

export interface Card extends RowSummary {
  body: string;
  htmlBody?: string;
  attachments?: { name: string; contentType: string; bytes: number }[];
  responseBody?: string;
  /** Oldest first. */
  attemptLog: LogEntry[];
}

export interface Page<Item> {
  items: Item[];
  cursor?: string;
}

export interface ActionResult {
  changed: number;
  /** Rows left as they were, with the reason for at most the first 100. */
  refused: number;
  reasons: { id: string; code: "notFound" | "conflict"; message: string }[];
}

export interface NodeInfo {
  name: string;
  /** Set for an agent. */
  agentTag?: string;
  startedAt: Time;
  seenAt: Time;
  media: Medium[];
  channels: string[];
  automations: string[];
  /** Whether each credential that a channel or connection names is set on this node. */
  credentials: Record<string, boolean>;
}

export interface DestinationHealth {
  destination: string;
  /** Rows that wait for an attempt, their turn or a status query, counted up to 1,000. */
  waiting: number;
  inFlight: number;
  /** `probing` is a lane that is down and tried with one row at a time; `unserved` has rows that no live node takes. */
  state: "healthy" | "failing" | "probing" | "paused" | "unserved";
  lastError?: string;
}

/** Rows that wait for something that no live node serves. */
export interface Unserved {
  kind: "medium" | "channel" | "agent";
  name: string;
  /** Counted up to 1,000 for each destination. */
  waiting: number;
  /** Says what is missing and what to set. */
  message: string;
}

export interface Subscription {
  automation: string;
  concept: string;
  event: string;
  /** Whether a live node has the automation. */
  served: boolean;
  waiting: number;
}

export interface Overview {
  now: Time;
  counts: Record<Status, number>;
  /** When the oldest row of each unfinished status was staged. */
  oldest: Partial<Record<Status, Time>>;
  /** The 100 most troubled, worst first. */
  destinations: DestinationHealth[];
  /** The live ones. */
  nodes: NodeInfo[];
  unserved: Unserved[];
  subscriptions: Subscription[];
  parkedRuns: number;
}

/** How many rows reached each outcome in one span of time. */
export interface Bucket {
  start: Time;
  sent: number;
  retrying: number;
  failed: number;
  inDoubt: number;
}

export interface ParkedRun {
  id: number;
  automation: string;
  /** Empty for a scheduled run. */
  rowId: string;
  attempts: number;
  lastError: string;
  createdAt: Time;
  /** Later events of this automation and row, which wait for this one. */
  waitingBehind: number;
}

export interface ActionOptions {
  /** Kept in the attempt log. */
  note?: string;
  onProgress?: (done: number) => void;
}

export interface Operations {
  status(): Promise<Overview>;
  /** Equal buckets, oldest first, over the last `minutes` (at most a week). */
  history(minutes: number): Promise<Bucket[]>;
  /** Newest first. `limit` is 50 by default and at most 1,000. */
  list(filter?: RowFilter, page?: { cursor?: string; limit?: number }): Promise<Page<RowSummary>>;
  /** Rejects with `notFound`. */
  show(id: string): Promise<Card>;
  retry(selection: Selection, options?: ActionOptions): Promise<ActionResult>;
  cancel(selection: Selection, options?: ActionOptions): Promise<ActionResult>;
  resolve(selection: Selection, outcome: Resolution, options?: ActionOptions): Promise<ActionResult>;
  purge(olderThanDays: number, selection?: Selection, options?: ActionOptions): Promise<{ purged: number }>;
  connections(): Promise<Connection[]>;
  /** Replaces the connection with that code: what is left out is cleared. */
  saveConnection(connection: Omit<Connection, "paused"> & { paused?: boolean }): Promise<Connection>;
  parkedRuns(page?: { cursor?: string; limit?: number }): Promise<Page<ParkedRun>>;
  /** Each gives how many runs it found parked and changed. With no ids, all of them. */
  retryRuns(ids?: number[]): Promise<number>;
  discardRuns(ids?: number[]): Promise<number>;
  /** Drops the subscription and its waiting events, and gives their number. A `conflict` while a live node serves it. */
  removeSubscription(automation: string): Promise<number>;
}
