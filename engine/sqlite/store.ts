import { setTimeout as pause } from "node:timers/promises";
import Database from "better-sqlite3";
import { MemqlError, messageOf } from "../../dsl/errors.ts";
import type { Op } from "../op.ts";
import { closedError, LOCK_WAIT_MS, type Session, type Store } from "../store.ts";
import { adopt, runBorrowed } from "./borrow.ts";
import { Connection, isBusy } from "./connection.ts";
import { sqliteDialect } from "./dialect.ts";
import { Turns } from "./turns.ts";

const WATCH_INTERVAL_MS = 20;
const PATIENT_WAIT_MS = 600_000;

/**
 * Waits for a lock between turns of the event loop. SQLite's own busy timeout would block the loop, and so
 * deadlock with a transaction that the application holds across an `await`.
 */
async function whenFree<Result>(attempt: () => Result, waitMs = LOCK_WAIT_MS): Promise<Result> {
  const deadline = performance.now() + waitMs;
  for (let tries = 0; ; tries++) {
    try {
      return attempt();
    } catch (error) {
      if (!isBusy(error) || performance.now() > deadline) throw error;
    }
    await pause(tries < 200 ? 1 : 5);
  }
}

class SqliteStore implements Store {
  readonly dialect = sqliteDialect;
  readonly concurrent = false;
  readonly #writer: Connection;
  /** Apart from the writer, so that it never sees what an open session has not committed. */
  readonly #reader: Connection;
  readonly #borrowed = new WeakMap<object, Connection>();
  readonly #turns = new Turns();
  #watcher: { timer: NodeJS.Timeout; look: () => void } | undefined;
  #lookScheduled = false;

  constructor(writer: Database.Database, reader: Database.Database) {
    this.#writer = new Connection(writer);
    this.#reader = new Connection(reader);
  }

  async read<Result>(op: Op<Result>): Promise<Result> {
    const reader = this.#reader;
    return whenFree(() => {
      this.#checkOpen();
      reader.command("BEGIN");
      return reader.finish(() => {
        // Takes the snapshot, so that a busy file is met before the op has started.
        reader.command("SELECT 1 FROM sqlite_schema LIMIT 1");
        return reader.run(op);
      });
    });
  }

  write<Result>(start: () => Op<Result>, options?: { patient: boolean }): Promise<Result> {
    const attempt = (): Result => {
      this.#begin();
      return this.#writer.finish(() => this.#writer.run(start()));
    };
    return this.#turns.take(() => whenFree(attempt, options?.patient ? PATIENT_WAIT_MS : LOCK_WAIT_MS));
  }

  session<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    const writer = this.#writer;
    return this.#turns.take(async () => {
      await whenFree(() => this.#begin());
      try {
        const result = await work(async (op) => writer.run(op));
        writer.command("COMMIT");
        return result;
      } finally {
        writer.abandon();
      }
    });
  }

  #checkOpen(): void {
    if (!this.#writer.db.open) throw closedError();
  }

  #begin(): void {
    this.#checkOpen();
    this.#writer.command("BEGIN IMMEDIATE");
  }

  borrow(handle: unknown): <Result>(op: Op<Result>) => Result {
    this.#checkOpen();
    const connection = this.#borrowed.get(handle as object) ?? adopt(handle, this.#reader.db);
    this.#borrowed.set(connection.db, connection);
    return (op) => {
      this.#checkOpen();
      this.#lookSoon();
      return runBorrowed(connection, op);
    };
  }

  /** A synchronous transaction has ended by the next turn, so its rows need not wait for the timer. */
  #lookSoon(): void {
    if (this.#lookScheduled || !this.#watcher) return;
    this.#lookScheduled = true;
    setImmediate(() => {
      this.#lookScheduled = false;
      this.#watcher?.look();
    });
  }

  /** Other processes see every commit in `data_version`. */
  announce(): void {}

  watch(listener: () => void): void {
    const version = this.#writer.db.prepare("PRAGMA data_version").pluck();
    let seen: unknown;
    const look = (): void => {
      try {
        const current = version.get();
        if (current === seen) return;
        seen = current;
      } catch {
        // Whoever wakes meets the same error, and reports it.
      }
      listener();
    };
    this.#watcher = { timer: setInterval(look, WATCH_INTERVAL_MS).unref(), look };
  }

  async close(): Promise<void> {
    clearInterval(this.#watcher?.timer);
    this.#watcher = undefined;
    this.#reader.db.close();
    this.#writer.db.close();
  }
}

export async function openSqlite(path: string): Promise<Store> {
  let writer: Database.Database | undefined;
  try {
    const db = new Database(path, { timeout: 0 });
    writer = db;
    const mode = await whenFree(() => db.pragma("journal_mode = WAL", { simple: true }));
    if (mode !== "wal") throw new Error("its file system does not support write-ahead logging");
    await whenFree(() => {
      db.pragma("synchronous = FULL");
      db.pragma("fullfsync = ON");
      db.pragma("cache_size = -8000");
      db.pragma("temp_store = MEMORY");
      db.pragma("wal_autocheckpoint = 4000");
      db.pragma(`journal_size_limit = ${64 * 1024 * 1024}`);
    });
    return new SqliteStore(db, new Database(path, { timeout: 0, readonly: true }));
  } catch (cause) {
    writer?.close();
    const message = `cannot open the SQLite database ${path}: ${messageOf(cause)}; check MEMQL_DATABASE_DSN`;
    throw new MemqlError(isBusy(cause) ? "databaseUnavailable" : "invalidSetting", message, { cause });
  }
}
