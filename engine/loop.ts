import { messageOf } from "../dsl/index.ts";
import type { Log } from "./store.ts";

const FIRST_RETRY_MS = 50;
const LONGEST_RETRY_MS = 2000;
const REPEAT_WARNING_MS = 60_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Calls `step` again and again, never twice at once: when woken, or after the milliseconds that it returned. */
export class Loop {
  readonly #name: string;
  readonly #step: () => Promise<number>;
  readonly #log: Log;
  #state: "stopped" | "asleep" | "scheduled" | "running" = "stopped";
  #timer: NodeJS.Timeout | undefined;
  #wakeAt = Infinity;
  #current: Promise<void> = Promise.resolve();
  #failures = 0;
  #warnedAt = 0;

  constructor(name: string, log: Log, step: () => Promise<number>) {
    this.#name = name;
    this.#log = log;
    this.#step = step;
  }

  start(delayMs = 0): void {
    if (this.#state !== "stopped") return;
    this.#state = "asleep";
    this.#wakeAt = Infinity;
    this.wake(delayMs);
  }

  /** The next step starts within `delayMs`, or as soon after that as the running one ends. */
  wake(delayMs = 0): void {
    if (this.#state === "stopped" || this.#state === "scheduled") return;
    // During an outage a stream of wakes must not become a stream of attempts to connect.
    if (this.#failures > 0 && this.#state === "asleep" && this.#timer) return;
    const at = performance.now() + delayMs;
    if (at >= this.#wakeAt) return;
    this.#wakeAt = at;
    if (this.#state === "asleep") this.#sleep(delayMs);
  }

  async stop(): Promise<void> {
    this.#state = "stopped";
    this.#cancelTimer();
    await this.#current;
  }

  #cancelTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #sleep(delayMs: number): void {
    this.#cancelTimer();
    if (delayMs > 0) {
      this.#state = "asleep";
      this.#timer = setTimeout(this.#begin, Math.min(Math.ceil(delayMs), LONGEST_TIMER_MS));
    } else {
      this.#state = "scheduled";
      setImmediate(this.#begin);
    }
  }

  readonly #begin = (): void => {
    if (this.#state === "stopped" || this.#state === "running") return;
    this.#cancelTimer();
    this.#state = "running";
    this.#wakeAt = Infinity;
    this.#current = this.#run();
  };

  async #run(): Promise<void> {
    let delayMs: number;
    try {
      delayMs = await this.#step();
      delayMs = Math.min(delayMs, this.#wakeAt - performance.now());
      if (this.#failures > 0) this.#log.info({ failures: this.#failures }, `${this.#name} works again`);
      this.#failures = 0;
    } catch (error) {
      if (this.#failures === 0 || performance.now() - this.#warnedAt > REPEAT_WARNING_MS) {
        this.#warnedAt = performance.now();
        this.#log.warn({ reason: messageOf(error) }, `${this.#name} is held up, and keeps trying`);
      }
      delayMs = Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LONGEST_RETRY_MS);
    }
    if (this.#state !== "running") return;
    this.#wakeAt = performance.now() + delayMs;
    this.#sleep(delayMs);
  }
}
