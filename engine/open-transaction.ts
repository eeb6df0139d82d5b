import { MemqlError } from "../dsl/index.ts";
import type { Op } from "./op.ts";
import type { Dialect, Session } from "./store.ts";
import { Transaction } from "./transaction.ts";

/** The calls that a callback makes in its transaction: one at a time, each all or nothing. */
export class OpenTransaction {
  readonly #dialect: Dialect;
  readonly #session: Session;
  readonly #wakes: Set<string>;
  #last: Promise<unknown> = Promise.resolve();
  #ended = false;
  #lost: unknown;

  constructor(dialect: Dialect, session: Session, wakes: Set<string>) {
    this.#dialect = dialect;
    this.#session = session;
    this.#wakes = wakes;
  }

  readonly run = <Result>(work: (tx: Transaction) => Op<Result>): Promise<Result> => {
    if (this.#ended) {
      throw new MemqlError("misuse", "this transaction has ended; await each tx.call inside its callback");
    }
    const call = this.#last.then(() => this.#isolated(work));
    this.#last = call.catch(() => {});
    return call;
  };

  async end(): Promise<void> {
    this.#ended = true;
    await this.#last;
  }

  /** A call that no savepoint could undo may be half done, so nothing commits even if the callback caught its error. */
  checkIntact(): void {
    if (this.#lost) throw this.#lost;
  }

  async #isolated<Result>(work: (tx: Transaction) => Op<Result>): Promise<Result> {
    this.checkIntact();
    const op = Transaction.run(this.#dialect, (tx) => tx.isolated(work(tx)));
    const [settled, { wakes }] = await this.#session(op).catch((error: unknown) => {
      this.#lost = error;
      throw error;
    });
    if (!settled.ok) throw settled.error;
    for (const topic of wakes) this.#wakes.add(topic);
    return settled.value;
  }
}
