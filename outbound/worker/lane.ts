import type { Place } from "../rows/due.ts";
import type { Queue } from "../rows/queues.ts";
import type { Claim, Limits } from "./ledger.ts";
import { Probing } from "./probing.ts";

/** A lane claims ahead about as many rows as it has finished in this time: half of what a claimed row may wait. */
const PACE_MS = 1000;
const MOST_AHEAD = 1024;
/** An email may hold 4 MB of attachments in memory. */
const MOST_EMAILS_AHEAD = 32;
/** How long an answer vouches for a destination. */
const PROVEN_MS = 5000;
/** A rate lets through at once what it earns in this time, and at least one row. */
const BURST_SECONDS = 0.05;

/** A queue, as a worker knows it. Times in a worker are by `performance.now()`. */
export interface Feed extends Queue {
  lane: Lane;
  dueAt: number;
  after: Place | undefined;
  /** When a claim last started from the head of the queue. */
  rewoundAt: number;
}

export interface Held {
  claim: Claim;
  feed: Feed;
  /** Just before the claim was asked for, by both clocks: the steady one stands still while a machine is suspended. */
  askedAt: number;
  askedAtWall: number;
}

/** All that goes to one destination from this node. */
export class Lane {
  readonly destination: string;
  readonly feeds = new Set<Feed>();
  readonly probing = new Probing();
  /** Claimed ahead, first in line last. */
  waiting: Held[] = [];
  /** Taken by attempts, and by claims that are being made. */
  slots = 0;
  limits: Limits = {};
  usedAt = -Infinity;
  readonly #concurrency: number;
  readonly #mostAhead: number;
  #answeredAt = -Infinity;
  #pace = 0;
  #tokens = 1;
  #tokensAt = 0;

  constructor({ destination, medium }: Queue, concurrency: number) {
    this.#mostAhead = medium === "email" ? MOST_EMAILS_AHEAD : MOST_AHEAD;
    this.destination = destination;
    this.#concurrency = concurrency;
  }

  isProven(now: number): boolean {
    return now - this.#answeredAt < PROVEN_MS;
  }

  hasRoom(now: number): boolean {
    if (this.probing.active && this.slots > 0) return false;
    return this.slots < (this.limits.concurrency ?? this.#concurrency) && this.opensAt <= now;
  }

  /** Before this time it starts nothing, however many slots are free. */
  get opensAt(): number {
    const rate = this.limits.ratePerSecond;
    const earnedAt = rate === undefined ? 0 : this.#tokensAt + ((1 - this.#tokens) / rate) * 1000;
    return Math.max(earnedAt, this.probing.active ? this.probing.nextProbeAt : 0);
  }

  /** A negative count gives back what was not used. */
  spend(rows: number, now: number): void {
    const rate = this.limits.ratePerSecond;
    if (rate === undefined) return;
    const earned = this.#tokens + ((now - this.#tokensAt) / 1000) * rate;
    this.#tokens = Math.min(earned, 1 + rate * BURST_SECONDS) - rows;
    this.#tokensAt = now;
  }

  answered(now: number): void {
    this.#pace = this.#paceAt(now) + 1;
    this.#answeredAt = now;
    this.probing.answered();
  }

  unreachable(target: string | undefined, wasProbe: boolean, now: number): void {
    this.#pace = 0;
    this.#answeredAt = -Infinity;
    this.probing.unreachable(target, wasProbe, now);
  }

  #paceAt(now: number): number {
    return this.#pace * Math.exp((this.#answeredAt - now) / PACE_MS);
  }

  /** How many more rows to claim ahead: none until half of them have gone, so that claims come in batches. */
  shortfall(now: number): number {
    if (this.limits.ratePerSecond !== undefined) return 0;
    const ahead = Math.min(Math.floor(this.#paceAt(now)), this.#mostAhead);
    return this.waiting.length * 2 <= ahead ? ahead - this.waiting.length : 0;
  }
}
