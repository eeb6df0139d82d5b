/** A node's answers to agents' long polls. However many wait, they share each look at the database. */
import { hash } from "node:crypto";
import { setTimeout as pause } from "node:timers/promises";
import { MemqlError } from "../../dsl/errors.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Op } from "../../engine/op.ts";
import type { Transaction } from "../../engine/transaction.ts";
import { readConnections } from "../rows/connections.ts";
import { readQueues } from "../rows/due.ts";
import { ALL_QUEUES, parseQueue, type Queue } from "../rows/queues.ts";
import { MOST_AGENTS, type PollAnswer } from "./protocol.ts";

/** A busy database may wake us at every commit, so looking gets at most a tenth of the time. */
const LOOK_REST = 10;
const LONGEST_REST_MS = 500;
/** A due row that is claimed and given back leaves its queue looking the same, so such a view is not trusted for long. */
const DUE_HOLD_MS = 1000;

interface Look {
  now: number;
  /** How many wakes there had been when it began. */
  wakes: number;
  byTag: Map<string, [queue: Queue, dueAt: number][]>;
}

function* readTagged(tx: Transaction, wakes: number): Op<Look> {
  const queues = (yield* readQueues(tx)).map(([name, dueAt]): [Queue, number] => [parseQueue(name), dueAt]);
  const connections = yield* readConnections(tx, [...new Set(queues.flatMap(([queue]) => queue.connection ?? []))]);
  const byTag: Look["byTag"] = new Map();
  for (const entry of queues) {
    const { agentTag, paused } = connections.get(entry[0].connection ?? "") ?? {};
    if (agentTag === undefined || paused) continue;
    byTag.getOrInsert(agentTag, []).push(entry);
  }
  return { now: tx.now, wakes, byTag };
}

function mayConcernAgents(topic: string): boolean {
  return topic === ALL_QUEUES || parseQueue(topic).connection !== undefined;
}

export class Watch {
  readonly #engine: Engine;
  readonly #holdMs: number;
  readonly #sleepers = new Set<() => void>();
  /** Open polls by tag. */
  readonly #polls = new Map<string, number>();
  #wakes = 0;
  #closed = false;
  #next: Promise<Look> | undefined;
  #rested: Promise<unknown> = Promise.resolve();

  constructor(engine: Engine, holdMs: number) {
    this.#engine = engine;
    this.#holdMs = holdMs;
  }

  /** The tag's queues, as soon as they are not as `seen` says. The agent brings that, so no wake between polls is lost. */
  async poll(tag: string, serves: (queue: Queue) => boolean, seen: string | undefined): Promise<PollAnswer> {
    if (this.#polls.size === 0) {
      this.#engine.onWake((topics) => {
        if (!topics || [...topics].some(mayConcernAgents)) this.#wake();
      });
    }
    const open = this.#polls.get(tag) ?? 0;
    if (open >= MOST_AGENTS) {
      throw new MemqlError("limitExceeded", `${MOST_AGENTS} agents are polling with the tag ${tag}; stop some of them`);
    }
    this.#polls.set(tag, open + 1);
    try {
      return await this.#hold(tag, serves, seen);
    } finally {
      this.#polls.set(tag, (this.#polls.get(tag) ?? 1) - 1);
    }
  }

  /** Answers every poll now. */
  close(): void {
    this.#closed = true;
    this.#wake();
  }

  async #hold(tag: string, serves: (queue: Queue) => boolean, before: string | undefined): Promise<PollAnswer> {
    const began = performance.now();
    for (;;) {
      const { now, wakes, byTag } = await this.#look();
      const own = (byTag.get(tag) ?? []).filter(([queue]) => serves(queue));
      const seen = hash("sha256", JSON.stringify(own.map(([{ name }, dueAt]) => [name, dueAt])));
      const holdMs = own.some(([, dueAt]) => dueAt <= now) ? DUE_HOLD_MS : this.#holdMs;
      const leftMs = began + holdMs - performance.now();
      if (seen !== before || leftMs < 1 || this.#closed) {
        return { seen, queues: own.map(([{ name }, dueAt]) => [name, dueAt - now]) };
      }
      if (wakes === this.#wakes) await this.#sleep(leftMs);
    }
  }

  /** One that begins after this call. */
  #look(): Promise<Look> {
    this.#next ??= this.#rested.then(() => {
      const began = performance.now();
      const wakes = this.#wakes;
      const look = this.#engine.read((tx) => readTagged(tx, wakes));
      const rest = (): Promise<void> => pause(Math.min((performance.now() - began) * LOOK_REST, LONGEST_REST_MS));
      this.#next = undefined;
      this.#rested = look.then(rest, rest);
      return look;
    });
    return this.#next;
  }

  #sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        this.#sleepers.delete(end);
        resolve();
      };
      const timer = setTimeout(end, ms);
      this.#sleepers.add(end);
    });
  }

  #wake(): void {
    this.#wakes++;
    for (const end of this.#sleepers) end();
  }
}
