/** What runs in the background of a node. */
import { setImmediate as nextTurn, setTimeout as pause } from "node:timers/promises";
import { EVENTS_TOPIC } from "../engine/events/emit.ts";
import { runDueEvents } from "../engine/events/runner.ts";
import { scheduleStep } from "../engine/events/schedules.ts";
import { register } from "../engine/events/subscriptions.ts";
import { pruneGuards } from "../engine/guards.ts";
import { Loop } from "../engine/loop.ts";
import { foldTallies } from "../engine/tallies.ts";
import type { Logger } from "./log.ts";
import { purgeAll } from "./operator/bulk.ts";
import { beat, HEARTBEAT_MS, leave } from "./rows/nodes.ts";
import type { Platform } from "./rows/platform.ts";
import type { Settings } from "./settings.ts";
import { createCourier } from "./transports/courier.ts";
import type { Courier } from "./transports/message.ts";
import type { Claimant } from "./worker/claimant.ts";
import type { Stamped } from "./worker/stamp.ts";
import { StoreLedger } from "./worker/store-ledger.ts";
import { Sweeper } from "./worker/sweep.ts";
import { Worker } from "./worker/worker.ts";

const PRUNE_EVERY_MS = 60_000;
const RETENTION_EVERY_MS = 10 * 60_000;
/** A commit by another process says nothing of what it wrote, and there may be hundreds a second. */
const FOREIGN_EVENTS_MS = 5;

export class Services {
  readonly #platform: Platform;
  readonly #settings: Settings;
  readonly #log: Logger;
  readonly #courier: Courier;
  readonly #claimant: Claimant;
  readonly #worker: Worker;
  readonly #sweeper: Sweeper;
  readonly #events: Loop;
  readonly #sweeps: Loop;
  /** All the loops that are running. */
  #loops: Loop[] = [];
  #delivering = false;
  #delay: NodeJS.Timeout | undefined;
  #pruneAt = 0;
  /** Commits of this process that left new work. */
  #commits = 0;

  constructor(platform: Platform, settings: Settings, log: Logger, onStamped: (attempts: Stamped[]) => void) {
    const courier = createCourier(settings, { log });
    const media = settings.enabled ? courier.media : [];
    this.#platform = platform;
    this.#settings = settings;
    this.#log = log;
    this.#courier = courier;
    this.#claimant = { ...platform, settings, media, addressHash: courier.addressHash };
    this.#worker = new Worker({ ledger: new StoreLedger(this.#claimant, onStamped), courier, settings, log });
    this.#sweeper = new Sweeper(this.#claimant, onStamped);
    this.#sweeps = new Loop("recovery", log, async () => (await this.#sweeper.sweep()).nextInMs);
    this.#events = new Loop("the automation runner", log, async () =>
      Math.min((await runDueEvents(platform.engine)).nextInMs, settings.pollMs),
    );
    platform.engine.onWake((topics) => {
      if (topics) this.#commits++;
      if (this.#delivering) this.#worker.wake(topics);
      if (!topics || topics.has(EVENTS_TOPIC)) this.#events.wake(topics ? 0 : FOREIGN_EVENTS_MS);
    });
  }

  get #running(): boolean {
    return this.#loops.length > 0;
  }

  #run(loop: Loop): void {
    this.#loops.push(loop);
    loop.start();
  }

  /** Automations, the heartbeat, and after `delayMs` the worker. */
  async start(delayMs: number): Promise<void> {
    if (this.#running) return;
    await this.#heartbeat();
    this.#run(this.#events);
    const heartbeats = new Loop("the heartbeat", this.#log, () => this.#heartbeat());
    this.#loops.push(heartbeats);
    heartbeats.start(HEARTBEAT_MS);
    // Agents claim through this node even while its own worker is off, and their leases must still run out.
    if (!this.#settings.enabled && this.#settings.agentTokens.size > 0) this.#run(this.#sweeps);
    if (delayMs > 0) this.#delay = setTimeout(() => this.#deliver(), delayMs);
    else this.#deliver();
  }

  /** What a node does and a drain does not: schedules and retention. */
  async startTimetable(): Promise<void> {
    const { engine, node } = this.#platform;
    const step = await scheduleStep(engine, node);
    if (step) this.#run(new Loop("the scheduler", this.#log, step));
    const days = this.#settings.retentionDays;
    if (days !== undefined) this.#run(new Loop("retention", this.#log, () => this.#retain(days)));
  }

  #deliver(): void {
    clearTimeout(this.#delay);
    if (this.#delivering || !this.#settings.enabled) return;
    this.#delivering = true;
    this.#worker.start();
    this.#run(this.#sweeps);
  }

  /** Runs automations and delivers until a whole round finds nothing due, or until a stop. */
  async drain(): Promise<void> {
    this.#deliver();
    for (let busy = true; busy && this.#running;) {
      const commits = this.#commits;
      const swept = this.#delivering && (await this.#sweeper.sweep()).found;
      const delivered = this.#delivering && (await this.#worker.idle());
      const ran = await this.#drainEvents();
      // The runner's loop may have staged rows after the worker last looked.
      busy = swept || delivered || ran || (this.#delivering && (await this.#worker.idle())) || this.#commits > commits;
    }
  }

  async #drainEvents(): Promise<boolean> {
    let ran = false;
    while (this.#running) {
      const { due, nextInMs } = await runDueEvents(this.#platform.engine);
      if (!due) break;
      ran = true;
      await (nextInMs > 0 ? pause(Math.min(nextInMs, 20)) : nextTurn());
    }
    return ran;
  }

  async stop(): Promise<void> {
    if (!this.#running) return;
    const { engine, node } = this.#platform;
    const loops = this.#loops.splice(0);
    clearTimeout(this.#delay);
    this.#delivering = false;
    await Promise.all([this.#worker.stop(), ...loops.map((loop) => loop.stop())]);
    // Otherwise the node is missed within seconds anyway.
    await engine.write(() => leave(node)).catch(() => {});
  }

  close(): Promise<void> {
    return this.#courier.close();
  }

  async #heartbeat(): Promise<number> {
    const { engine, node, channels } = this.#platform;
    const profile = {
      media: [...this.#claimant.media],
      channels: [...channels.keys()],
      subscriptions: [...engine.events.automations.keys()],
      credentials: this.#courier.credentialNames(),
      lanes: this.#worker.lanes(),
    };
    const prune = performance.now() >= this.#pruneAt;
    const more = await engine.write(function* (tx) {
      yield* beat(tx, node, profile);
      // An operator may have removed one while this node was not live.
      yield* register(engine.events.registrations);
      if (prune) yield* pruneGuards(tx);
      return yield* foldTallies(tx.dialect, tx.now);
    });
    if (prune) this.#pruneAt = performance.now() + PRUNE_EVERY_MS;
    return more ? 10 : HEARTBEAT_MS;
  }

  async #retain(days: number): Promise<number> {
    let purged = 0;
    for await (purged of purgeAll(this.#platform, days, { filter: {} })) if (!this.#running) break;
    if (purged > 0) this.#log.info({ purged }, "purged rows older than MEMQL_OUTBOUND_RETENTION_DAYS");
    return Math.min(RETENTION_EVERY_MS, Math.max(1000, (days * 86_400_000) / 10));
  }
}
