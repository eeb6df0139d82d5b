import type { RowEvent } from "../dsl/index.ts";
import { type Op, select, send } from "./op.ts";
import { type Dialect, TransactionLost } from "./store.ts";
import { writeTallies } from "./tallies.ts";

/** An automation, on any node, that wants a concept's events. */
export interface Subscription {
  key: string;
  concept: string;
  event: RowEvent;
  /** The names of the fields that it reads, as JSON. */
  fields: string;
  large: boolean;
}

export type Settled<Result> = { ok: true; value: Result } | { ok: false; error: unknown };

const NOBODY: Subscription[] = [];

/** What the runs in one database transaction share. */
export class Transaction {
  readonly dialect: Dialect;
  /** The database's clock when the transaction began. */
  readonly now: number;
  readonly nowText: string;
  /** What the commit is to wake. */
  readonly wakes = new Set<string>();
  readonly #subscriptions: Subscription[];
  #tallies = new Map<string, number>();

  private constructor(dialect: Dialect, now: number, subscriptions: Subscription[]) {
    this.dialect = dialect;
    this.now = now;
    this.nowText = new Date(now).toISOString();
    this.#subscriptions = subscriptions;
  }

  static *run<Result>(dialect: Dialect, work: (tx: Transaction) => Op<Result>): Op<[Result, Transaction]> {
    const rows = yield* select<[number, string | null, string, RowEvent, string, unknown]>(
      `SELECT ${dialect.now}, key, concept, event, fields, large FROM (SELECT 1) AS one LEFT JOIN memql_subscriptions ON TRUE`,
    );
    const subscriptions = rows.flatMap(([, key, concept, event, fields, large]) =>
      key === null ? [] : [{ key, concept, event, fields, large: Boolean(large) }],
    );
    const tx = new Transaction(dialect, Number(rows[0]?.[0]), subscriptions);
    const result = yield* work(tx);
    yield* writeTallies(dialect, tx.#tallies, tx.now);
    return [result, tx];
  }

  subscribers(concept: string, event: RowEvent): Subscription[] {
    if (this.#subscriptions.length === 0) return NOBODY;
    return this.#subscriptions.filter((entry) => entry.concept === concept && entry.event === event);
  }

  tally(name: string, amount: number): void {
    this.#tallies.set(name, (this.#tallies.get(name) ?? 0) + amount);
  }

  /** Undoes the op alone if it fails, and lets the transaction go on. */
  *isolated<Result>(op: Op<Result>): Op<Settled<Result>> {
    const tallies = new Map(this.#tallies);
    // Waited for, so that the error of a statement sent earlier is not taken for the op's.
    yield { kind: "change", sql: "SAVEPOINT memql_run", parameters: [] };
    try {
      const value = yield* op;
      yield { kind: "change", sql: "RELEASE memql_run", parameters: [] };
      return { ok: true, value };
    } catch (error) {
      if (error instanceof TransactionLost) throw error;
      yield* send("ROLLBACK TO memql_run");
      yield* send("RELEASE memql_run");
      this.#tallies = tallies;
      return { ok: false, error };
    }
  }
}
