import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import Database from "better-sqlite3";
import { inject, onTestFinished } from "vitest";
import { createDatabase, queryOnce } from "./postgres.ts";

/** A folder with these files, by relative path, that is removed when the test ends. */
export function folderWith(files: Record<string, string | Buffer> = {}) {
  const folder = mkdtempSync(join(tmpdir(), "memql-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export interface TestStore {
  name: "sqlite" | "postgres";
  /** The DSN of an empty database that is removed when the test ends. */
  create(): Promise<string>;
  /** One statement on a connection of its own. */
  query(dsn: string, sql: string): Promise<Record<string, unknown>[]>;
}

export const sqlite: TestStore = {
  name: "sqlite",
  create: async () => join(folderWith(), "test.db"),
  async query(dsn, sql) {
    const db = new Database(dsn);
    try {
      const statement = db.prepare<[], Record<string, unknown>>(sql);
      if (statement.reader) return statement.all();
      statement.run();
      return [];
    } finally {
      db.close();
    }
  },
};

const postgresUrl: string | undefined = inject("postgresUrl");

/** Undefined on a machine without PostgreSQL: `describe.skipIf(!postgres)`. */
export const postgres: TestStore | undefined = postgresUrl
  ? {
      name: "postgres",
      async create() {
        const { dsn, drop } = await createDatabase(postgresUrl);
        onTestFinished(async () => void (await drop()));
        return dsn;
      },
      query: queryOnce,
    }
  : undefined;

/** For `describe.each(stores)("$name", (store) => …)`. */
export const stores = postgres ? [sqlite, postgres] : [sqlite];
