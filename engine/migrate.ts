import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { MemqlError } from "../dsl/index.ts";
import { type Registration, register, unregistered } from "./events/subscriptions.ts";
import { change, type Op, script, select } from "./op.ts";
import { type Dialect, LockTimeout, type Log, type Store } from "./store.ts";
import { isCurrent, migrateConcept, readLayouts, type Wanted } from "./tables/schema.ts";

/** The engine, or a plugin. Its format's version is the number of its migrations that have run. */
export interface Component {
  name: string;
  /** Holds `001_name.sql`, `002_name.sql` and so on. */
  migrations(store: Dialect["name"]): URL;
}

const ENGINE: Component = { name: "engine", migrations: (store) => new URL(`${store}/migrations/`, import.meta.url) };

/** While a change waits for a table, everybody else waits behind it. So it steps back, and comes again. */
const TABLE_WAIT_MS = 500;
const STEP_BACK_MS = 1000;

export interface Schema {
  plugin: Component;
  concepts: Wanted[];
  subscriptions: Registration[];
}

export function isSetUp(dialect: Dialect): Op<boolean> {
  return dialect.hasTable("memql_formats");
}

function* pendingMigrations(dialect: Dialect, component: Component): Op<{ version: number; file: URL }[]> {
  const folder = component.migrations(dialect.name);
  const files = readdirSync(folder)
    .filter((name) => name.endsWith(".sql"))
    .sort();
  const [row] = (yield* isSetUp(dialect))
    ? yield* select<[number]>("SELECT version FROM memql_formats WHERE component = ?", [component.name])
    : [];
  const stored = row?.[0] ?? 0;
  if (stored > files.length) {
    throw new MemqlError(
      "incompatibleSchema",
      `the database has ${component.name} format ${stored}, and this release knows formats up to ${files.length}; upgrade memql-outbound`,
    );
  }
  return files.map((name, index) => ({ version: index + 1, file: new URL(name, folder) })).slice(stored);
}

function* upgrade(dialect: Dialect, component: Component): Op<void> {
  for (const { version, file } of yield* pendingMigrations(dialect, component)) {
    yield* script(readFileSync(file, "utf8"));
    yield* change(
      "INSERT INTO memql_formats (component, version) VALUES (?, ?) ON CONFLICT (component) DO UPDATE SET version = excluded.version",
      [component.name, version],
    );
  }
}

function* isReady(dialect: Dialect, schema: Schema): Op<boolean> {
  const pending = [
    ...(yield* pendingMigrations(dialect, ENGINE)),
    ...(yield* pendingMigrations(dialect, schema.plugin)),
  ];
  if (pending.length > 0) return false;
  const layouts = yield* readLayouts();
  if (!schema.concepts.every((wanted) => isCurrent(layouts.get(wanted.table.concept.id), wanted))) return false;
  return (yield* unregistered(schema.subscriptions)).length === 0;
}

function* migrateAll(dialect: Dialect, schema: Schema): Op<void> {
  yield* dialect.lock("migrations");
  yield* dialect.waitAtMost(TABLE_WAIT_MS);
  if (!(yield* isSetUp(dialect))) {
    yield* change("CREATE TABLE memql_formats (component TEXT PRIMARY KEY, version INTEGER NOT NULL)");
  }
  yield* upgrade(dialect, ENGINE);
  const layouts = yield* readLayouts();
  for (const wanted of schema.concepts) {
    const stored = layouts.get(wanted.table.concept.id);
    if (!isCurrent(stored, wanted)) yield* migrateConcept(dialect, wanted, stored);
  }
  // After the concepts, because a plugin adds its own columns to their tables.
  yield* upgrade(dialect, schema.plugin);
  yield* register(schema.subscriptions);
}

/** All of the change or none of it, one node at a time. A start that has nothing to change only reads. */
export async function migrate(store: Store, schema: Schema, log: Log): Promise<void> {
  if (await store.read(isReady(store.dialect, schema))) return;
  for (let tries = 0; ; tries++) {
    try {
      return await store.write(() => migrateAll(store.dialect, schema), { patient: true });
    } catch (error) {
      if (!(error instanceof LockTimeout)) throw error;
      if (tries === 0) log.warn({}, "a table has to change; waiting for the transactions that use it to end");
    }
    await pause(STEP_BACK_MS);
  }
}
