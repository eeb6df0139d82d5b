import type pg from "pg";
import { MemqlError } from "../../dsl/errors.ts";
import { type Op, select } from "../op.ts";
import { Connection } from "./connection.ts";
import { postgresDialect } from "./dialect.ts";
import { stateOf } from "./errors.ts";

const NO_TRANSACTION = "25P01";

/** A copy made from a template or a dump has the same random id, so the name is part of it. */
export function* identify(): Op<string | undefined> {
  if (!(yield* postgresDialect.hasTable("memql_identity"))) return undefined;
  const [row] = yield* select<[string]>(
    "SELECT id || ' ' || 'memql_identity'::regclass::oid || ' ' || current_database() FROM memql_identity",
  );
  return row?.[0];
}

function isClient(handle: unknown): handle is pg.ClientBase {
  return typeof handle === "object" && handle !== null && "query" in handle && "escapeIdentifier" in handle;
}

/** The application's pg client. Calls on it go one at a time, each all or nothing. */
export class Borrowed {
  readonly #connection: Connection;
  readonly #ownIdentity: () => Promise<string | undefined>;
  readonly #wrote: (transactionId: string) => void;
  #verified = false;
  #last: Promise<unknown> = Promise.resolve();

  constructor(handle: unknown, ownIdentity: () => Promise<string | undefined>, wrote: (transactionId: string) => void) {
    if (!isClient(handle)) {
      throw new MemqlError(
        "misuse",
        "this outbox is stored in PostgreSQL, so within() needs the pg client that holds your transaction (from pool.connect(), not the pool)",
      );
    }
    this.#connection = new Connection(handle, { pipelined: false });
    this.#ownIdentity = ownIdentity;
    this.#wrote = wrote;
  }

  run<Result>(op: Op<Result>): Promise<Result> {
    const result = this.#last.then(() => this.#atomically(op));
    this.#last = result.catch(() => {});
    return result;
  }

  async #atomically<Result>(op: Op<Result>): Promise<Result> {
    const connection = this.#connection;
    const nested = await this.#enter();
    try {
      await this.#verify();
      const result = await connection.run(op);
      const [transaction] = await connection.run(
        select<[string | null]>("SELECT pg_current_xact_id_if_assigned()::text"),
      );
      await (nested ? connection.ask("RELEASE memql_within") : connection.commit());
      if (transaction?.[0]) this.#wrote(transaction[0]);
      return result;
    } catch (error) {
      await connection.rollBack(nested ? "ROLLBACK TO memql_within; RELEASE memql_within" : "ROLLBACK").catch(() => {});
      throw error;
    }
  }

  /** Whether the application has a transaction open. */
  async #enter(): Promise<boolean> {
    try {
      await this.#connection.ask("SAVEPOINT memql_within");
      return true;
    } catch (error) {
      if (stateOf(error) !== NO_TRANSACTION) throw error;
      await this.#connection.ask("BEGIN");
      return false;
    }
  }

  async #verify(): Promise<void> {
    this.#verified ||= (await this.#connection.run(identify())) === (await this.#ownIdentity());
    if (this.#verified) return;
    throw new MemqlError(
      "misuse",
      "within() got a client of another database or schema than the outbox's; connect both to the same one",
    );
  }
}
