import { setTimeout as pause } from "node:timers/promises";
import { messageOf } from "../../dsl/errors.ts";
import { Loop } from "../../engine/loop.ts";
import type { Log } from "../../engine/store.ts";
import type { LaneReport } from "../rows/nodes.ts";
import { ALL_QUEUES, isQueueName } from "../rows/queues.ts";
import type { Settings } from "../settings.ts";
import type { Courier } from "../transports/message.ts";
import { Flights } from "./flights.ts";
import { Lanes, type Plan } from "./lanes.ts";
import { type Ledger, type Result, type Supply, unstarted } from "./ledger.ts";
import { Slots } from "./slots.ts";

/** While every slot has rows lined up, results wait this long for company. */
const STAMP_DELAY_MS = 25;
const WORTH_AN_EXCHANGE = 256;
const MOST_WAITING_BYTES = 12_000_000;
/** A busy database may wake us at every commit, so looking at all queues gets at most a tenth of the time. */
const SCAN_REST = 10;
const STOP_RETRY_MS = 100;
const STOP_PATIENCE_MS = 30_000;
const LANES_REPORTED = 100;

export interface WorkerOptions {
  ledger: Ledger;
  courier: Courier;
  settings: Pick<Settings, "concurrency" | "destinationConcurrency" | "pollMs">;
  log: Log;
}

/** Claims, sends and stamps. Each exchange with the ledger hands in the results so far and takes the next rows. */
export class Worker {
  readonly #options: WorkerOptions;
  readonly #lanes: Lanes;
  readonly #flights: Flights;
  readonly #loop: Loop;
  #results: Result[] = [];
  #stampAt = Infinity;
  #scanAt = 0;
  #scanRestsUntil = 0;
  #claims = 0;
  #idlers: (() => void)[] = [];

  constructor(options: WorkerOptions) {
    const { ledger, courier, settings, log } = options;
    const slots = new Slots(settings.concurrency, courier.mailConcurrency);
    this.#options = options;
    this.#lanes = new Lanes(slots, settings.destinationConcurrency, (queue) => ledger.serves(queue));
    this.#loop = new Loop("the worker", log, () => this.#step());
    this.#flights = new Flights(courier, slots, log, (result, { claim, feed }, now) => {
      if (claim.ordered) this.#lanes.expect(feed.name, now);
      this.#keep(result, now, feed.lane.waiting.length > 0 ? STAMP_DELAY_MS : 0);
      if (feed.dueAt <= now && feed.lane.shortfall(now) >= WORTH_AN_EXCHANGE) this.#loop.wake();
    });
  }

  start(): void {
    this.#scanAt = 0;
    this.#loop.start();
  }

  /** With no topics, any queue may have new rows. */
  wake(topics?: Iterable<string>): void {
    for (const topic of topics ?? [ALL_QUEUES]) {
      if (topic === ALL_QUEUES) {
        this.#scanAt = Math.min(this.#scanAt, this.#scanRestsUntil);
        this.#loop.wake(this.#scanAt - performance.now());
      } else if (isQueueName(topic)) {
        const feed = this.#lanes.expect(topic, 0);
        if (feed) this.#loop.wake();
      }
    }
  }

  /** Resolves once a fresh look finds nothing due and nothing in flight, or on a stop; says whether it claimed a row. */
  async idle(): Promise<boolean> {
    const before = this.#claims;
    this.#scanAt = 0;
    this.#loop.wake();
    await new Promise<void>((resolve) => this.#idlers.push(resolve));
    return this.#claims > before;
  }

  lanes(): LaneReport[] {
    return this.#lanes.report(LANES_REPORTED);
  }

  /** Claims nothing more, gives back what has not started, and stamps the rest as it ends. */
  async stop(): Promise<void> {
    const { ledger, log } = this.#options;
    await this.#loop.stop();
    this.#flights.giveBackAll();
    let troubleSince = Infinity;
    while (this.#flights.running + this.#results.length > 0) {
      if (this.#results.length === 0) await this.#flights.nextLanding();
      const trouble = await this.#exchange(ledger, []).then(
        (postponed) => (postponed > 0 ? "their rows are locked" : undefined),
        messageOf,
      );
      troubleSince = trouble === undefined ? Infinity : Math.min(troubleSince, performance.now());
      if (this.#flights.running === 0 && performance.now() - troubleSince > STOP_PATIENCE_MS) {
        const fields = { results: this.#results.splice(0).length, reason: trouble };
        log.error(fields, "stopping with results that could not be stamped; their rows are recovered after the lease");
      } else if (trouble !== undefined) await pause(STOP_RETRY_MS);
    }
    this.#wakeIdlers();
  }

  #keep(result: Result, now: number, delayMs: number): void {
    this.#results.push(result);
    if (now + delayMs >= this.#stampAt) return;
    this.#stampAt = now + delayMs;
    this.#loop.wake(delayMs);
  }

  #wakeIdlers(): void {
    for (const resolve of this.#idlers.splice(0)) resolve();
  }

  async #step(): Promise<number> {
    if (performance.now() >= this.#scanAt) await this.#scan();
    const now = performance.now();
    this.#flights.pumpAll(now);
    const plans = this.#lanes.plan(now, this.#flights.waitingBytes < MOST_WAITING_BYTES);
    const urgent = plans.some(({ want }) => want.count > 0);
    if (urgent || now >= this.#stampAt || plans.reduce((sum, { want }) => sum + want.ahead, 0) >= WORTH_AN_EXCHANGE) {
      await this.#exchange(this.#options.ledger, plans);
      return 0;
    }
    const busy = this.#flights.running + this.#results.length > 0 || this.#scanAt === 0;
    if (this.#idlers.length > 0 && !busy && !this.#lanes.hasDue(now)) this.#wakeIdlers();
    return Math.min(this.#scanAt, this.#stampAt, this.#lanes.nextAt(now), this.#flights.nextCheckAt(now)) - now;
  }

  async #scan(): Promise<void> {
    const began = performance.now();
    this.#scanAt = began + this.#options.settings.pollMs;
    const queues = await this.#options.ledger.scan().catch((error: unknown) => {
      this.#scanAt = 0;
      throw error;
    });
    const now = performance.now();
    this.#scanRestsUntil = now + Math.min((now - began) * SCAN_REST, 1000);
    for (const [name, dueInMs] of queues) this.#lanes.expect(name, now + dueInMs);
    this.#lanes.forgetIdle(now);
  }

  /** Gives how many results were postponed. */
  async #exchange(ledger: Ledger, plans: Plan[]): Promise<number> {
    const results = this.#results;
    const asked = { askedAt: performance.now(), askedAtWall: Date.now() };
    this.#results = [];
    this.#stampAt = Infinity;
    this.#lanes.commit(plans, asked.askedAt);
    const wants = plans.map(({ want }) => want);
    const { supplies, postponed } = await ledger.exchange(results, wants).catch((error: unknown) => {
      this.#results = results.concat(this.#results);
      this.#stampAt = this.#results.length > 0 ? 0 : Infinity;
      for (const plan of plans)
        this.#receive(plan, { claims: [], dueInMs: 0, limits: plan.want.limits, closed: false }, asked);
      throw error;
    });
    for (const index of postponed) this.#keep(results[index] as Result, performance.now(), STAMP_DELAY_MS);
    for (const [index, plan] of plans.entries()) this.#receive(plan, supplies[index] as Supply, asked);
    return postponed.length;
  }

  #receive(plan: Plan, supply: Supply, { askedAt, askedAtWall }: { askedAt: number; askedAtWall: number }): void {
    const { feed, want } = plan;
    const now = performance.now();
    this.#claims += supply.claims.length;
    // Claims for a lane that has gone down in the meantime would all be spent, and each count as a failed probe.
    const unwanted = feed.lane.probing.active && !plan.isProbe;
    this.#lanes.release(plan, unwanted ? 0 : supply.claims.length, now);
    feed.after = supply.after;
    if (supply.dueInMs !== undefined) this.#lanes.expect(feed.name, now + supply.dueInMs);
    if (supply.closed) this.#flights.giveBack(feed.lane);
    else feed.lane.limits = supply.limits;
    const held = supply.claims.map((claim) => ({ claim, feed, askedAt, askedAtWall }));
    if (unwanted) for (const { ticket } of supply.claims) this.#keep(unstarted(ticket), now, 0);
    else this.#flights.receive(feed.lane, held, want.count, now);
  }
}
