import { setTimeout as pause } from "node:timers/promises";
import type pg from "pg";
import { CHANNEL } from "./listener.ts";

const LEAST_GAP_MS = 5;
const LONGEST_GAP_MS = 200;

/**
 * Sends NOTIFY after commits, and never inside them, where it would make all committers in the cluster queue for one
 * lock. A lost announcement costs only time, since nodes also poll.
 */
export class Announcer {
  readonly #pool: pg.Pool;
  readonly #sender: string;
  readonly #committed: () => void;
  /** The application's transactions that wrote through us and had not ended when last asked. */
  readonly #open = new Set<string>();
  #wanted = false;
  #closing = false;
  #gapMs = LEAST_GAP_MS;
  #running: Promise<void> | undefined;

  constructor(pool: pg.Pool, sender: string, committed: () => void) {
    this.#pool = pool;
    this.#sender = sender;
    this.#committed = committed;
  }

  announce(): void {
    this.#wanted = true;
    this.#start();
  }

  announceAfter(transactionId: string): void {
    this.#open.add(transactionId);
    this.#start();
  }

  async close(): Promise<void> {
    this.#closing = true;
    await this.#running;
  }

  #start(): void {
    this.#gapMs = LEAST_GAP_MS;
    this.#running ??= this.#run();
  }

  async #run(): Promise<void> {
    let last = false;
    while (!last && (this.#wanted || this.#open.size > 0)) {
      last = this.#closing;
      await this.#round().catch(() => this.#open.clear());
      if (!last) await pause(this.#gapMs);
      this.#gapMs = Math.min(this.#gapMs * 1.5, LONGEST_GAP_MS);
    }
    this.#running = undefined;
  }

  async #round(): Promise<void> {
    let wanted = this.#wanted;
    this.#wanted = false;
    if (this.#open.size > 0) {
      const { rows } = await this.#pool.query<{ id: string }>(
        "SELECT id FROM unnest($1::text[]) AS id WHERE pg_xact_status(id::xid8) IS DISTINCT FROM 'in progress'",
        [[...this.#open]],
      );
      for (const { id } of rows) this.#open.delete(id);
      if (rows.length > 0) this.#committed();
      wanted ||= rows.length > 0;
    }
    if (wanted) await this.#pool.query(`SET LOCAL synchronous_commit = off; NOTIFY ${CHANNEL}, '${this.#sender}'`);
  }
}
