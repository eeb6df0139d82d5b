/** The claims that a worker holds: those in flight, and those that wait in their lane for a slot. */
import type { Log } from "../../engine/store.ts";
import type { Courier } from "../transports/message.ts";
import { attempt, hasWaitedLong, isSpoilt } from "./attempt.ts";
import type { Held, Lane } from "./lane.ts";
import { type Outcome, type Result, unstarted } from "./ledger.ts";
import type { Slots } from "./slots.ts";

const CHECK_WAITING_MS = 250;

export type Landed = (result: Result, held: Held, now: number) => void;

function bytesOf({ claim }: Held): number {
  return claim.message.body.length;
}

export class Flights {
  running = 0;
  /** The bodies of the rows that wait. */
  waitingBytes = 0;
  readonly #courier: Courier;
  readonly #slots: Slots;
  readonly #log: Log;
  readonly #landed: Landed;
  /** The lanes that may have rows waiting. */
  readonly #lined = new Set<Lane>();
  #onLanding: (() => void) | undefined;

  constructor(courier: Courier, slots: Slots, log: Log, landed: Landed) {
    this.#courier = courier;
    this.#slots = slots;
    this.#log = log;
    this.#landed = landed;
  }

  /** The first `slots` of the claims have a slot already. */
  receive(lane: Lane, claims: Held[], slots: number, now: number): void {
    for (const held of claims.slice(0, slots)) this.#start(held, now);
    if (claims.length <= slots) return;
    const ahead = claims.slice(slots);
    for (const held of ahead) this.waitingBytes += bytesOf(held);
    lane.waiting = ahead.reverse().concat(lane.waiting);
    this.#lined.add(lane);
    this.#pump(lane, now);
  }

  pumpAll(now: number): void {
    for (const lane of this.#lined) {
      this.#pump(lane, now);
      const first = lane.waiting.at(-1);
      if (!first || hasWaitedLong(first, now)) this.giveBack(lane);
    }
  }

  nextCheckAt(now: number): number {
    return this.#lined.size > 0 ? now + CHECK_WAITING_MS : Infinity;
  }

  giveBack(lane: Lane): void {
    this.#lined.delete(lane);
    for (const held of lane.waiting.splice(0)) {
      this.waitingBytes -= bytesOf(held);
      this.#landed(unstarted(held.claim.ticket), held, performance.now());
    }
  }

  giveBackAll(): void {
    for (const lane of this.#lined) this.giveBack(lane);
  }

  nextLanding(): Promise<void> {
    return new Promise((resolve) => {
      this.#onLanding = resolve;
    });
  }

  #pump(lane: Lane, now: number): void {
    for (let next = lane.waiting.at(-1); next && this.#slots.take(next.feed, now); next = lane.waiting.at(-1)) {
      lane.waiting.pop();
      this.waitingBytes -= bytesOf(next);
      this.#start(next, now);
    }
  }

  #start(held: Held, now: number): void {
    const { feed, claim } = held;
    if (isSpoilt(held, now)) {
      this.#slots.release(feed);
      this.#landed(unstarted(claim.ticket), held, now);
      return;
    }
    this.running++;
    const isProbe = feed.lane.probing.active;
    void attempt(this.#courier, held).then((outcome) => this.#land(held, outcome, now, isProbe));
  }

  #land(held: Held, outcome: Outcome, startedAt: number, wasProbe: boolean): void {
    const { feed, claim } = held;
    const now = performance.now();
    this.running--;
    this.#slots.release(feed);
    this.#learn(held, outcome, wasProbe, now);
    this.#pump(feed.lane, now);
    this.#landed({ ticket: claim.ticket, outcome, startedAt, durationMs: now - startedAt }, held, now);
    this.#onLanding?.();
  }

  #learn({ feed: { lane }, claim }: Held, outcome: Outcome, wasProbe: boolean, now: number): void {
    lane.usedAt = now;
    if (outcome.kind !== "attempt" || outcome.report.verdict.kind === "unstarted") return;
    const { unreachable, verdict } = outcome.report;
    const wasDown = lane.probing.active;
    // A refusal on this side says nothing about the destination.
    const refused = verdict.kind === "failed" && (verdict.errorClass === "policy" || verdict.errorClass === "config");
    const { addressing } = claim.message;
    if (unreachable) lane.unreachable(addressing.kind === "direct" ? addressing.target : undefined, wasProbe, now);
    else if (!(refused && wasDown)) lane.answered(now);
    if (wasDown === lane.probing.active) return;
    const { destination } = lane;
    if (wasDown) this.#log.info({ destination }, "the destination answers again");
    else {
      this.#log.warn({ destination }, "the destination is down; probing it with one row at a time");
      this.giveBack(lane);
    }
  }
}
