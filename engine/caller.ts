import { MemqlError, type Value, type ValueMap } from "../dsl/index.ts";
import type { Entry } from "./calls/callables.ts";
import type { Written } from "./calls/context.ts";
import { runsInStep } from "./calls/effects.ts";
import type { Page } from "./calls/query.ts";
import { SharedCommits } from "./commits.ts";
import type { Engine } from "./engine.ts";
import type { Op } from "./op.ts";
import { OpenTransaction } from "./open-transaction.ts";
import { TransactionLost } from "./store.ts";
import { type Job, together } from "./together.ts";
import { Transaction } from "./transaction.ts";

export interface Request {
  name: string;
  args: unknown;
}

/** One of several calls failed, so none of them took effect. */
export class BatchError extends MemqlError {
  /** Counted from 0. */
  readonly index: number;
  /** The call's own message. */
  readonly reason: string;

  constructor(index: number, cause: MemqlError) {
    super(cause.code, `call ${index + 1}: ${cause.message}; none of the calls took effect`, { cause });
    this.index = index;
    this.reason = cause.message;
  }
}

export function numbered(error: unknown, index: number): unknown {
  return error instanceof MemqlError && !(error instanceof TransactionLost) ? new BatchError(index, error) : error;
}

/** Makes calls in a transaction that somebody else ends. */
export interface Participant {
  page(name: string, args: unknown, cursor?: string): Page | Promise<Page>;
  many(requests: Request[]): Value[] | Promise<Value[]>;
}

type Runner = <Result>(work: (tx: Transaction) => Op<Result>) => Result | Promise<Result>;

export function after<From, To>(value: From | Promise<From>, next: (value: From) => To): To | Promise<To> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** Outermost calls, and the transactions around them. */
export class Caller {
  readonly #engine: Engine;
  readonly #commits: SharedCommits;
  /** Reads and open transactions. */
  readonly #underWay = new Set<Promise<unknown>>();

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#commits = new SharedCommits(engine.write, engine.store.concurrent);
  }

  *#run(tx: Transaction, entry: Entry, args: ValueMap, open: boolean, cursor?: string, trace?: Written[]): Op<Page> {
    const context = this.#engine.context(tx, entry.effects, open);
    context.trace = trace;
    if (entry.query) return yield* entry.query.page(context, args, cursor);
    return { result: (yield* entry.run(context, args)) ?? null };
  }

  /** Checks and copies the arguments at once, so that a wrong one never reaches a shared commit. */
  job(name: string, input: unknown, options: { open?: boolean; cursor?: string; trace?: Written[] }): Job<Page> {
    const entry = this.#engine.callables.get(name);
    const args = entry.checkArguments(input);
    const { open = false, cursor, trace } = options;
    if (cursor !== undefined && !entry.query)
      throw new MemqlError("invalidArgument", `${name} takes no cursor: it is not a query`);
    return {
      key: runsInStep(entry.effects) ? entry : undefined,
      start: (tx) => this.#run(tx, entry, args, open, cursor, trace),
    };
  }

  #many(requests: Request[], open: boolean): (tx: Transaction) => Op<Value[]> {
    const jobs = requests.map(({ name, args }, index): Job<Value> => {
      let job: Job<Page>;
      try {
        job = this.job(name, args, { open });
      } catch (error) {
        throw numbered(error, index);
      }
      return { key: job.key, start: (tx) => resultOf(job.start(tx), index) };
    });
    return (tx) => together(tx, jobs);
  }

  async call(name: string, args: unknown, cursor?: string): Promise<Page> {
    const job = this.job(name, args, { cursor });
    const { rowsWritten } = this.#engine.callables.get(name).effects;
    return await (rowsWritten > 0 ? this.#commits.add(job) : this.#track(this.#engine.read(job.start)));
  }

  /** All or nothing. */
  async many(requests: Request[]): Promise<Value[]> {
    return await this.#commits.add({
      start: this.#many(
        requests,
        requests.some(({ name }) => name !== requests[0]?.name),
      ),
    });
  }

  #participant(run: Runner): Participant {
    return {
      page: (name, args, cursor) => run(this.job(name, args, { open: true, cursor }).start),
      many: (requests) => run(this.#many(requests, true)),
    };
  }

  /** `work` is called once, whatever happens. A call that fails in it is undone alone, so `work` may go on. */
  async transaction<Result>(work: (participant: Participant) => Promise<Result>): Promise<Result> {
    const { store } = this.#engine;
    const wakes = new Set<string>();
    const committed = store.session(async (session) => {
      const open = new OpenTransaction(store.dialect, session, wakes);
      const result = await work(this.#participant(open.run)).finally(() => open.end());
      open.checkIntact();
      return result;
    });
    const result = await this.#track(committed);
    this.#engine.committed(wakes);
    return result;
  }

  /** In the transaction of the application's own connection. With SQLite the calls are synchronous. */
  within(handle: unknown): Participant {
    const { store } = this.#engine;
    const run = store.borrow(handle);
    return this.#participant((work) => after(run(Transaction.run(store.dialect, work)), ([result]) => result));
  }

  #track<Result>(work: Promise<Result>): Promise<Result> {
    this.#underWay.add(work);
    return work.finally(() => this.#underWay.delete(work));
  }

  /** Resolves when the calls and transactions that have begun have ended. */
  async idle(): Promise<void> {
    await Promise.allSettled(this.#underWay);
    await this.#commits.idle();
  }
}

function* resultOf(op: Op<Page>, index: number): Op<Value> {
  try {
    return (yield* op).result;
  } catch (error) {
    throw numbered(error, index);
  }
}
