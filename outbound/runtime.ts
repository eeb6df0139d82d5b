/** One process's hold on a database and its packs. The library, the command line and the HTTP API all stand on it. */
import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { MemqlError, type Program, type Value } from "../dsl/index.ts";
import { Caller, type Request } from "../engine/caller.ts";
import type { Page } from "../engine/calls/query.ts";
import { Engine } from "../engine/engine.ts";
import { openStore } from "../engine/open-store.ts";
import { closedError, type Store } from "../engine/store.ts";
import { loadEnvironment } from "./environment.ts";
import { createLog, type Logger } from "./log.ts";
import { createOperations } from "./operator/operate.ts";
import type { Operations } from "./operator/operations.ts";
import { channelsOf, loadPacks } from "./program.ts";
import { ATTEMPT_CONCEPT, type Platform, REQUEST_CONCEPT } from "./rows/platform.ts";
import { outboundPlugin } from "./rows/plugin.ts";
import type { Services } from "./services.ts";
import { type Environment, readSettings, type Settings } from "./settings.ts";
import type { Stamped } from "./worker/stamp.ts";

export interface OpenOptions {
  /** A SQLite path or a `postgres://` URL, in place of `MEMQL_DATABASE_DSN`. */
  database?: string;
  /** The folder of packs, in place of `MEMQL_PACKS`. */
  packs?: string;
  /** The settings. By default `process.env`, over the `.env` in the working folder. */
  env?: Environment;
}

/** Ignoring a misspelt `database` would stage rows in a file that no node reads. */
function checkOptions(options: OpenOptions): void {
  const types = new Map(Object.entries({ database: "string", packs: "string", env: "object" }));
  if (typeof options !== "object") throw new MemqlError("misuse", 'open takes options, such as { database: "app.db" }');
  for (const [name, value] of Object.entries(options)) {
    const type = types.get(name);
    if (!type) throw new MemqlError("misuse", `open takes database, packs and env, not ${name}`);
    if (value !== undefined && typeof value !== type) {
      throw new MemqlError("misuse", `the option ${name} of open must be of type ${type}, not ${typeof value}`);
    }
  }
}

export function settingsFor({ database, packs, env }: OpenOptions): Settings {
  const given = { ...(env ?? loadEnvironment(process.cwd(), process.env)) };
  if (database !== undefined) given.MEMQL_DATABASE_DSN = undefined;
  const settings = readSettings(given);
  return { ...settings, database: database ?? settings.database, packs: packs ?? settings.packs };
}

export function nodeName(): string {
  return `${hostname()}-${process.pid}-${randomBytes(2).toString("hex")}`;
}

export class Runtime {
  readonly settings: Settings;
  readonly log: Logger;
  readonly program: Program;
  readonly platform: Platform;
  readonly caller: Caller;
  readonly operations: Operations;
  readonly #listeners: ((attempt: Stamped) => void)[] = [];
  readonly #drains = new Set<Promise<void>>();
  #services: Services | undefined;
  #started = false;
  #closed: Promise<void> | undefined;
  /** Starts and stops happen one after another. */
  #lastChange: Promise<unknown> = Promise.resolve();

  constructor(settings: Settings, log: Logger, platform: Platform) {
    this.settings = settings;
    this.log = log;
    this.program = platform.engine.options.program;
    this.platform = platform;
    this.caller = new Caller(platform.engine);
    this.operations = createOperations(platform, this.caller);
  }

  call(name: string, args: unknown, options: { cursor?: string } = {}): Promise<Page> {
    return this.caller.call(name, args, options.cursor);
  }

  /** In one transaction. */
  batch(calls: Request[]): Promise<Value[]> {
    return this.caller.many(calls);
  }

  /** Whether the callable, or anything that it calls, reads outbound rows. */
  readsOutbound(name: string): boolean {
    const { reads } = this.platform.engine.callables.get(name).effects;
    return reads.has(REQUEST_CONCEPT) || reads.has(ATTEMPT_CONCEPT);
  }

  async ping(): Promise<void> {
    await this.platform.engine.now();
  }

  onAttempt(listener: (attempt: Stamped) => void): void {
    this.#listeners.push(listener);
  }

  /** Tells the log and the listeners of attempts that this process has stamped. */
  readonly stamped = (attempts: Stamped[]): void => {
    for (const attempt of attempts) {
      const { id, number, outcome, error } = attempt;
      if (outcome === "sent") this.log.debug({ id, attempt: number }, "sent");
      else this.log[outcome === "retrying" ? "info" : "warn"]({ id, attempt: number, reason: error }, outcome);
      for (const listener of this.#listeners) listener(attempt);
    }
  };

  #change<Result>(change: () => Promise<Result>): Promise<Result> {
    const result = this.#lastChange.then(change);
    this.#lastChange = result.catch(() => {});
    return result;
  }

  async #running(delayMs: number): Promise<Services> {
    if (this.#closed) throw closedError();
    // A process that only stages rows never loads the worker or a transport.
    this.#services ??= new (await import("./services.ts")).Services(
      this.platform,
      this.settings,
      this.log,
      this.stamped,
    );
    await this.#services.start(delayMs);
    return this.#services;
  }

  /** The first delivery waits for `delayMs`. */
  start(delayMs = 0): Promise<void> {
    return this.#change(async () => {
      const services = await this.#running(delayMs);
      if (!this.#started) await services.startTimetable();
      this.#started = true;
    });
  }

  async drain(): Promise<void> {
    const drain = this.#change(() => this.#running(0)).then((services) => services.drain());
    this.#drains.add(drain);
    try {
      await drain;
    } finally {
      this.#drains.delete(drain);
      await this.#change(async () => {
        if (!this.#started && this.#drains.size === 0) await this.#services?.stop();
      });
    }
  }

  /** No new claims, and running attempts finish and are stamped. Calls are still taken. */
  stop(): Promise<void> {
    return this.#change(async () => {
      this.#started = false;
      await this.#services?.stop();
    });
  }

  /** Running attempts finish and are stamped, and calls that were made are committed. */
  close(): Promise<void> {
    this.#closed ??= this.#change(async () => {
      await this.#services?.stop();
      await Promise.allSettled(this.#drains);
      await this.caller.idle();
      await this.#services?.close();
      await this.platform.engine.store.close();
    });
    return this.#closed;
  }
}

export function logFor(settings: Settings): Logger {
  const log = createLog(settings.logLevel);
  for (const warning of settings.warnings) log.warn(warning);
  return log;
}

/** Brings the store's tables up to date for the program. The runtime owns the store from here on. */
export async function createRuntime(settings: Settings, log: Logger, program: Program, store: Store): Promise<Runtime> {
  try {
    const node = { channels: channelsOf(program), node: nodeName() };
    const { variables, backoffBaseMs } = settings;
    const plugin = outboundPlugin(node);
    const engine = await Engine.open({ store, program, plugin, log, variables, runRetryMs: backoffBaseMs / 30 });
    return new Runtime(settings, log, { ...node, engine });
  } catch (error) {
    await store.close();
    throw error;
  }
}

export async function openRuntime(options: OpenOptions = {}): Promise<Runtime> {
  checkOptions(options);
  const settings = settingsFor(options);
  const log = logFor(settings);
  const program = loadPacks(settings.packs);
  return await createRuntime(settings, log, program, await openStore(settings.database, log));
}
