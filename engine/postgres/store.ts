import { randomUUID } from "node:crypto";
import { setTimeout as pause } from "node:timers/promises";
import pg from "pg";
import { MemqlError, messageOf } from "../../dsl/errors.ts";
import type { Op } from "../op.ts";
import { closedError, LOCK_WAIT_MS, type Log, type Session, type Store } from "../store.ts";
import { Announcer } from "./announcer.ts";
import { Borrowed, identify } from "./borrow.ts";
import { Connection } from "./connection.ts";
import { postgresDialect } from "./dialect.ts";
import { Deadlock, explain } from "./errors.ts";
import { Listener } from "./listener.ts";

const REPLAYS = 10;
const CONNECT_TIMEOUT_MS = 10_000;
/** After this long without an answer a connection counts as dead. */
const ANSWER_TIMEOUT_MS = 30_000;
const OLDEST_VERSION = 130_000;

// Set for each transaction, since a pooler hands the session on. A queue changes faster than its statistics, so the
// planner is kept to plain index scans, which also mark dead entries as they pass; JIT would only delay them.
const SETTINGS = `SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
  SET LOCAL bytea_output = hex; SET LOCAL extra_float_digits = 3`;
const BEGIN_READ = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ${SETTINGS}`;
const BEGIN_PATIENT = `BEGIN ISOLATION LEVEL READ COMMITTED; ${SETTINGS};
  SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`;
const BEGIN_SESSION = `${BEGIN_PATIENT}; SET LOCAL lock_timeout = ${LOCK_WAIT_MS}`;
// A node that freezes in the middle of a transaction must not keep its locks.
const BEGIN_WRITE = `${BEGIN_SESSION}; SET LOCAL idle_in_transaction_session_timeout = ${LOCK_WAIT_MS}`;

function ignore(): void {}

class PostgresStore implements Store {
  readonly dialect = postgresDialect;
  readonly concurrent = true;
  readonly #config: pg.ClientConfig;
  readonly #log: Log;
  readonly #pool: pg.Pool;
  /** Apart, so that the application's open transactions cannot starve the worker of connections. */
  readonly #sessionPool: pg.Pool;
  readonly #sender = randomUUID();
  readonly #announcer: Announcer;
  readonly #borrowed = new WeakMap<object, Borrowed>();
  #identity: string | undefined;
  #listener: Listener | undefined;
  #wake: () => void = ignore;

  constructor(dsn: string, log: Log) {
    this.#config = {
      connectionString: dsn,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      keepAlive: true,
      fallback_application_name: "memql-outbound",
    };
    this.#log = log;
    this.#pool = this.#newPool();
    this.#sessionPool = this.#newPool();
    this.#announcer = new Announcer(this.#pool, this.#sender, () => this.#wake());
  }

  #newPool(): pg.Pool {
    const config = { ...this.#config, pipeline: true, allowExitOnIdle: true };
    // A broken connection also fails the query that is using it, which is where it is handled.
    return new pg.Pool(config).on("error", ignore).on("connect", (client) => client.on("error", ignore));
  }

  async checkServer(): Promise<void> {
    const { rows } = await this.#pool.query<{ version: string; encoding: string }>(
      "SELECT current_setting('server_version_num') AS version, current_setting('server_encoding') AS encoding",
    );
    if (Number(rows[0]?.version) < OLDEST_VERSION)
      throw new MemqlError("invalidSetting", "it is older than version 13");
    if (!/^(UTF8|SQL_ASCII)$/.test(String(rows[0]?.encoding))) {
      throw new MemqlError("invalidSetting", `its encoding is ${rows[0]?.encoding}, not UTF8`);
    }
  }

  read<Result>(op: Op<Result>): Promise<Result> {
    return this.#transact(this.#pool, BEGIN_READ, (connection) => connection.run(op));
  }

  async write<Result>(start: () => Op<Result>, options?: { patient: boolean }): Promise<Result> {
    const begin = options?.patient ? BEGIN_PATIENT : BEGIN_WRITE;
    for (let replays = 0; ; replays++) {
      try {
        return await this.#transact(this.#pool, begin, (connection) => connection.run(start()));
      } catch (error) {
        if (!(error instanceof Deadlock) || replays === REPLAYS) throw error;
      }
      await pause(Math.random() * 5 * 2 ** Math.min(replays, 6));
    }
  }

  session<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    return this.#transact(this.#sessionPool, BEGIN_SESSION, (connection) => work((op) => connection.run(op)));
  }

  async #transact<Result>(pool: pg.Pool, begin: string, work: (on: Connection) => Promise<Result>): Promise<Result> {
    if (pool.ending) throw closedError();
    const client = await pool.connect().catch((error: unknown) => Promise.reject(explain(error)));
    const timeoutMs = begin === BEGIN_PATIENT ? undefined : ANSWER_TIMEOUT_MS;
    const connection = new Connection(client, { pipelined: true, timeoutMs });
    try {
      connection.post(begin);
      const result = await work(connection);
      await (begin === BEGIN_READ ? connection.ask("COMMIT") : connection.commit());
      client.release();
      return result;
    } catch (error) {
      const clean = await connection.rollBack("ROLLBACK").then(Boolean, () => false);
      client.release(!clean);
      throw error;
    }
  }

  borrow(handle: unknown): <Result>(op: Op<Result>) => Promise<Result> {
    const ownIdentity = async (): Promise<string | undefined> => {
      this.#identity ??= await this.read(identify());
      return this.#identity;
    };
    const borrowed =
      this.#borrowed.get(handle as object) ??
      new Borrowed(handle, ownIdentity, (transactionId) => this.#announcer.announceAfter(transactionId));
    this.#borrowed.set(handle as object, borrowed);
    return (op) => (this.#pool.ending ? Promise.reject(closedError()) : borrowed.run(op));
  }

  announce(): void {
    this.#announcer.announce();
  }

  watch(listener: () => void): void {
    this.#wake = listener;
    this.#listener = new Listener(this.#config, this.#log, (sender) => {
      if (sender !== this.#sender) listener();
    });
  }

  async close(): Promise<void> {
    this.#listener?.close();
    await Promise.race([this.#announcer.close(), pause(CONNECT_TIMEOUT_MS, undefined, { ref: false })]);
    await Promise.all([this.#pool.end(), this.#sessionPool.end()]);
  }
}

/** The DSN without its user, password and options. */
function shown(dsn: string): string {
  // pg also takes a DSN with a user and no host, as for a socket, which is no URL.
  const url = URL.parse(dsn) ?? URL.parse(dsn.replace("@/", "@localhost/"));
  // With a stray delimiter in the password, part of it is parsed as the host or the path.
  const misread = url === null || (url.pathname + url.search + url.hash).includes("@");
  return misread ? "" : ` at ${url.host}${url.pathname}`;
}

export async function openPostgres(dsn: string, log: Log): Promise<Store> {
  const store = new PostgresStore(dsn, log);
  try {
    await store.checkServer();
    return store;
  } catch (error) {
    await store.close();
    const place = shown(dsn);
    const reason = place ? messageOf(error) : "if the password has special characters, percent-encode them";
    const code = place && explain(error).retryable ? "databaseUnavailable" : "invalidSetting";
    // The cause is left out, because pg's errors can quote the DSN.
    throw new MemqlError(code, `cannot use PostgreSQL${place}: ${reason}; check MEMQL_DATABASE_DSN`);
  }
}
