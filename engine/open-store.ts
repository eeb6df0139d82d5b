import { MemqlError } from "../dsl/errors.ts";
import type { Log, Store } from "./store.ts";

export function isPostgres(dsn: string): boolean {
  return /^postgres(ql)?:\/\//i.test(dsn);
}

/** Such a DSN must not become a file that quietly takes the rows. It may hold a password, so it is never shown. */
export function isMistypedUrl(dsn: string): boolean {
  return !isPostgres(dsn) && /:\/\/|^postgres(ql)?:|^(file|sqlite3?):|\b(host|dbname|password)=|:.*@/i.test(dsn);
}

/** Refuses a DSN that was not meant as a path. */
export function sqlitePath(dsn: string): string {
  if (isMistypedUrl(dsn)) {
    throw new MemqlError(
      "invalidSetting",
      "MEMQL_DATABASE_DSN must be the plain path of a SQLite file or a URL like postgres://user:password@host/database",
    );
  }
  if (dsn === ":memory:" || dsn.trim() === "") {
    throw new MemqlError("invalidSetting", "MEMQL_DATABASE_DSN must name a file: rows kept in memory would be lost");
  }
  return dsn;
}

/** Loads only the driver that the DSN asks for. */
export async function openStore(dsn: string, log: Log): Promise<Store> {
  if (isPostgres(dsn)) {
    const { openPostgres } = await import("./postgres/store.ts");
    return openPostgres(dsn, log);
  }
  const { openSqlite } = await import("./sqlite/store.ts");
  return openSqlite(sqlitePath(dsn));
}
