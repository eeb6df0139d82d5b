/** How commands take hold of the database. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { MemqlError, type Program } from "../../dsl/index.ts";
import { isSetUp } from "../../engine/migrate.ts";
import { isPostgres, openStore, sqlitePath } from "../../engine/open-store.ts";
import type { Logger } from "../log.ts";
import { loadPacks, loadSources } from "../program.ts";
import { createRuntime, logFor, type Runtime, settingsFor } from "../runtime.ts";
import type { Settings } from "../settings.ts";
import { note } from "./terminal/output.ts";

export async function closing<Result>(runtime: Runtime, work: (runtime: Runtime) => Promise<Result>): Promise<Result> {
  try {
    return await work(runtime);
  } finally {
    await runtime.close();
  }
}

export function isMissingFile(database: string): boolean {
  return !isPostgres(database) && !existsSync(sqlitePath(database));
}

/** With no password in it. */
export function databaseName(database: string): string {
  return isPostgres(database) ? "the PostgreSQL database" : resolve(database);
}

export function noOutbox(database: string): MemqlError {
  const fix = "check MEMQL_DATABASE_DSN and the working folder; serve, drain and call set up a new one";
  return new MemqlError("invalidSetting", `there is no outbox in ${databaseName(database)}; ${fix}`);
}

/**
 * Gives nothing where no outbox has been set up. Of the product's packs it takes only the channels: an operator's
 * checkout may be ahead of the nodes, and must not change their tables or subscriptions.
 */
export async function openExisting(
  settings: Settings,
  log: Logger,
  declarations: Program["declarations"],
): Promise<Runtime | undefined> {
  if (isMissingFile(settings.database)) return undefined;
  const program = { ...loadSources([]), declarations };
  const store = await openStore(settings.database, log);
  let found = false;
  try {
    found = await store.read(isSetUp(store.dialect));
  } finally {
    if (!found) await store.close();
  }
  return found ? await createRuntime(settings, log, program, store) : undefined;
}

/** A broken pack must not keep an operator from the rows. */
function declarationsIn(folder: string | undefined): Program["declarations"] {
  try {
    return loadPacks(folder).declarations;
  } catch (error) {
    if (!(error instanceof MemqlError)) throw error;
    note('warning: going on without the packs, which have errors; "memql-outbound check" shows them');
    return [];
  }
}

export async function operating<Result>(work: (runtime: Runtime) => Promise<Result>): Promise<Result> {
  const settings = settingsFor({});
  const runtime = await openExisting(settings, logFor(settings), declarationsIn(settings.packs));
  if (!runtime) throw noOutbox(settings.database);
  return await closing(runtime, work);
}
