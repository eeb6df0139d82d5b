import type { Op } from "./op.ts";
import { LockTimeout, TransactionLost } from "./store.ts";
import { apart, type Job, together } from "./together.ts";
import type { Settled, Transaction } from "./transaction.ts";

const LARGEST_COMMIT = 2000;
/** A commit that takes longer is probably waiting for a lock, and later calls need not wait with it. */
const OVERTAKE_AFTER_MS = 50;
const COMMITS_AT_ONCE = 6;
const SHARED_WAIT_MS = 500;

export type Write = <Result>(work: (tx: Transaction) => Op<Result>) => Promise<Result>;

interface Waiting {
  job: Job<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/** Gathers the calls of one turn of the event loop, and those that arrive during a commit, into one transaction. */
export class SharedCommits {
  readonly #write: Write;
  readonly #overtaking: boolean;
  readonly #waiting: Waiting[] = [];
  readonly #running = new Set<Promise<void>>();
  #scheduled = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(write: Write, overtaking: boolean) {
    this.#write = write;
    this.#overtaking = overtaking;
  }

  add<Result>(job: Job<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ job, resolve, reject });
      this.#schedule();
    });
  }

  /** Resolves when every call that was added has settled. */
  async idle(): Promise<void> {
    while (this.#waiting.length > 0 || this.#running.size > 0) {
      if (this.#running.size === 0) this.#flush();
      await Promise.all(this.#running);
    }
  }

  #schedule(): void {
    if (this.#scheduled || this.#waiting.length === 0) return;
    if (this.#running.size === 0) {
      this.#scheduled = true;
      setImmediate(() => this.#flush());
    } else if (this.#overtaking && this.#running.size < COMMITS_AT_ONCE) {
      this.#timer ??= setTimeout(() => this.#flush(), OVERTAKE_AFTER_MS);
    }
  }

  #flush(): void {
    this.#scheduled = false;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const batch = this.#waiting.splice(0, LARGEST_COMMIT);
    if (batch.length === 0) return;
    const running = this.#commit(batch).then(() => {
      this.#running.delete(running);
      this.#schedule();
    });
    this.#running.add(running);
    this.#schedule();
  }

  async #commit(batch: Waiting[]): Promise<void> {
    const results = await this.#settle(batch.map(({ job }) => job));
    const isBlocked = (result?: Settled<unknown>): boolean =>
      batch.length > 1 && result?.ok === false && result.error instanceof LockTimeout;
    const blocked = batch.filter((_, index) => isBlocked(results[index]));
    batch.forEach((waiting, index) => {
      if (!isBlocked(results[index])) answer(waiting, results[index]);
    });
    if (blocked.length === 0) return;
    const jobs = blocked.map(({ job }) => job);
    const late = await this.#write((tx) => patiently(tx, jobs)).catch((error: unknown) => failAll(jobs, error));
    for (const [index, waiting] of blocked.entries()) answer(waiting, late[index]);
  }

  /** Savepoints are slow, so they are used only once a call has failed. A call with company waits little for a lock. */
  async #settle(jobs: Job<unknown>[]): Promise<Settled<unknown>[]> {
    try {
      const values = await this.#write((tx) => shared(tx, jobs));
      return values.map((value) => ({ ok: true, value }));
    } catch (error) {
      if (jobs.length === 1 || error instanceof TransactionLost) return failAll(jobs, error);
      return this.#write((tx) => impatiently(tx, jobs)).catch((cause: unknown) => failAll(jobs, cause));
    }
  }
}

function* shared(tx: Transaction, jobs: Job<unknown>[]): Op<unknown[]> {
  if (jobs.length > 1) yield* tx.dialect.waitAtMost(SHARED_WAIT_MS);
  return yield* together(tx, jobs);
}

function* impatiently(tx: Transaction, jobs: Job<unknown>[]): Op<Settled<unknown>[]> {
  yield* tx.dialect.waitAtMost(1);
  return yield* apart(tx, jobs);
}

/** Calls that all met a lock share one full wait for it. */
function* patiently(tx: Transaction, jobs: Job<unknown>[]): Op<Settled<unknown>[]> {
  const results: Settled<unknown>[] = [];
  for (const job of jobs) {
    const result = yield* tx.isolated(job.start(tx));
    if (!result.ok && result.error instanceof LockTimeout) yield* tx.dialect.waitAtMost(1);
    results.push(result);
  }
  return results;
}

function failAll(jobs: Job<unknown>[], error: unknown): Settled<unknown>[] {
  return jobs.map(() => ({ ok: false, error }));
}

function answer({ resolve, reject }: Waiting, result: Settled<unknown> | undefined): void {
  if (result?.ok) resolve(result.value);
  else reject(result?.error);
}
