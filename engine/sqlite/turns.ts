import { LOCK_WAIT_MS, TransactionLost } from "../store.ts";

/** Hands the one writing connection on in order of arrival, so that a stream of open transactions starves nobody. */
export class Turns {
  readonly #waiting = new Set<() => void>();
  #taken = false;

  async take<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#taken) await this.#wait();
    this.#taken = true;
    try {
      return await work();
    } finally {
      const [next] = this.#waiting;
      if (next) next();
      else this.#taken = false;
    }
  }

  /** Bounded, because the holder may be waiting for this very work. */
  #wait(): Promise<void> {
    return new Promise((resolve, reject) => {
      const begin = (): void => {
        this.#waiting.delete(begin);
        clearTimeout(timer);
        resolve();
      };
      const timer = setTimeout(() => {
        this.#waiting.delete(begin);
        const message =
          "the database is locked by a transaction that has not ended; nothing was written, so try again, and inside outbox.transaction() use tx.call, not outbox.call";
        reject(new TransactionLost("databaseUnavailable", message));
      }, LOCK_WAIT_MS);
      this.#waiting.add(begin);
    });
  }
}
