import { realpathSync } from "node:fs";
import type Database from "better-sqlite3";
import { MemqlError } from "../../dsl/errors.ts";
import type { Op } from "../op.ts";
import { Connection } from "./connection.ts";

function isHandle(handle: unknown): handle is Database.Database {
  return typeof handle === "object" && handle !== null && "pragma" in handle && "inTransaction" in handle;
}

function fileOf(db: Database.Database): string {
  const file = db.prepare<[], string>("SELECT file FROM pragma_database_list WHERE name = 'main'").pluck().get();
  return file ? realpathSync(file) : ":memory:";
}

/** The application's handle, once it is known to be on the same file as ours. */
export function adopt(handle: unknown, own: Database.Database): Connection {
  if (!isHandle(handle)) {
    throw new MemqlError("misuse", "this outbox is stored in SQLite, so within() needs a better-sqlite3 Database");
  }
  if (fileOf(handle) !== fileOf(own)) {
    throw new MemqlError(
      "misuse",
      `within() got a handle to ${fileOf(handle)}, but the outbox is stored in ${fileOf(own)}; open both on one file`,
    );
  }
  return new Connection(handle);
}

/** All of the op or none of it, inside the application's transaction if there is one. */
export function runBorrowed<Result>(connection: Connection, op: Op<Result>): Result {
  if (!connection.db.inTransaction) {
    connection.command("BEGIN IMMEDIATE");
    return connection.finish(() => connection.run(op));
  }
  // A deferred transaction that reads first cannot wait for the write lock; one that writes first can.
  connection.command("DELETE FROM memql_formats WHERE 0");
  connection.command("SAVEPOINT memql_within");
  try {
    return connection.run(op);
  } catch (error) {
    if (connection.db.inTransaction) connection.command("ROLLBACK TO memql_within");
    throw error;
  } finally {
    if (connection.db.inTransaction) connection.command("RELEASE memql_within");
  }
}
