import type Database from "better-sqlite3";
import { MemqlError, messageOf } from "../../dsl/errors.ts";
import { driveSync, type Op, type Statement } from "../op.ts";
import { TransactionLost, uniqueViolation } from "../store.ts";

const STATEMENTS_KEPT = 500;

export function codeOf(error: unknown): string {
  const source = error instanceof MemqlError ? error.cause : error;
  return source instanceof Error && "code" in source ? String(source.code) : "";
}

export function isBusy(error: unknown): boolean {
  return codeOf(error).startsWith("SQLITE_BUSY");
}

function explain(cause: unknown, path: string): MemqlError {
  const code = codeOf(cause);
  if (isBusy(cause)) {
    const message = `database ${path} is locked by another transaction; nothing was written, so try again`;
    return new TransactionLost("databaseUnavailable", message, { cause });
  }
  // The commit is in the log, where a recovery may yet find it.
  if (code === "SQLITE_IOERR_FSYNC") {
    const message = `database ${path} could not be synced to disk; make the call again with the same id or key`;
    return new TransactionLost("commitUnknown", message, { cause });
  }
  if (code === "SQLITE_FULL" || code.startsWith("SQLITE_IOERR")) {
    const message = `database ${path} cannot be written (${messageOf(cause)}); free disk space, then try again`;
    return new TransactionLost("databaseUnavailable", message, { cause });
  }
  if (code === "SQLITE_CONSTRAINT_UNIQUE") return uniqueViolation(messageOf(cause), cause);
  return new MemqlError("databaseFailed", `database ${path}: ${messageOf(cause)}`, { cause });
}

/** Drives ops on one better-sqlite3 handle: ours, or the application's. */
export class Connection {
  readonly db: Database.Database;
  readonly #prepared = new Map<string, Database.Statement>();

  constructor(db: Database.Database) {
    this.db = db;
  }

  run<Result>(op: Op<Result>): Result {
    return driveSync(op, this.#execute);
  }

  command(sql: string): void {
    this.#execute({ kind: "send", sql, parameters: [] });
  }

  /** Commits what `work` did in the transaction that is open, or rolls it back. */
  finish<Result>(work: () => Result): Result {
    try {
      const result = work();
      this.command("COMMIT");
      return result;
    } finally {
      this.abandon();
    }
  }

  abandon(): void {
    if (this.db.inTransaction) this.command("ROLLBACK");
  }

  readonly #execute = ({ kind, sql, parameters }: Statement): unknown => {
    try {
      if (kind === "script") return this.db.exec(sql);
      const statement = this.#prepared.get(sql) ?? this.#prepare(sql);
      return kind === "select" ? statement.all(...parameters) : statement.run(...parameters);
    } catch (error) {
      throw explain(error, this.db.name);
    }
  };

  #prepare(sql: string): Database.Statement {
    const statement = this.db.prepare(sql).safeIntegers(false);
    if (statement.reader) statement.raw();
    if (this.#prepared.size >= STATEMENTS_KEPT) this.#prepared.clear();
    this.#prepared.set(sql, statement);
    return statement;
  }
}
