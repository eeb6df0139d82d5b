import pg from "pg";
import { messageOf } from "../../dsl/errors.ts";
import type { Log } from "../store.ts";

export const CHANNEL = "memql_work";
const PING_INTERVAL_MS = 2000;
const ANSWER_TIMEOUT_MS = 5000;
const POOLED_INTERVAL_MS = 100;
const RECONNECT_MS = 1000;

/** A pooler makes up the process id that it greets a client with. */
async function isPooled(client: pg.Client): Promise<boolean> {
  const { rows } = await client.query<{ pid: string }>("SELECT pg_backend_pid()::text AS pid");
  return rows[0]?.pid !== String((client as pg.Client & { processID: number }).processID);
}

/**
 * Keeps a LISTEN connection alive. A silent one looks like an idle one, so it is pinged. Behind a pooler a LISTEN would
 * stay with a session that goes on to other clients, so there the ping is frequent and asks whether anything committed.
 */
export class Listener {
  readonly #config: pg.ClientConfig;
  readonly #log: Log;
  readonly #notified: (payload?: string) => void;
  #client: pg.Client | undefined;
  #timer: NodeJS.Timeout | undefined;
  #down = false;
  #pooled = false;
  #snapshot: string | undefined;

  constructor(config: pg.ClientConfig, log: Log, notified: (payload?: string) => void) {
    this.#config = { ...config, query_timeout: ANSWER_TIMEOUT_MS };
    this.#log = log;
    this.#notified = notified;
    void this.#connect();
  }

  close(): void {
    const client = this.#client;
    this.#client = undefined;
    clearTimeout(this.#timer);
    client?.end().catch(() => {});
    // A polite goodbye would wait for ever on a silent connection.
    client?.connection.stream.destroy();
  }

  async #connect(): Promise<void> {
    const client = new pg.Client(this.#config);
    this.#client = client;
    client.on("error", (error) => this.#lost(client, error));
    client.on("notification", ({ payload }) => this.#notified(payload));
    try {
      await client.connect();
      this.#pooled = await isPooled(client);
      if (!this.#pooled) await client.query(`LISTEN ${CHANNEL}`);
    } catch (error) {
      return this.#lost(client, error);
    }
    if (this.#down) this.#log.info({}, "listening for commits again");
    this.#down = false;
    // Whatever was announced in the meantime has been missed.
    this.#notified();
    this.#pingLater(client);
  }

  #pingLater(client: pg.Client): void {
    if (this.#client !== client) return;
    const ping = (): void => {
      this.#ping(client).then(
        () => this.#pingLater(client),
        (error: unknown) => this.#lost(client, error),
      );
    };
    this.#timer = setTimeout(ping, this.#pooled ? POOLED_INTERVAL_MS : PING_INTERVAL_MS);
  }

  async #ping(client: pg.Client): Promise<void> {
    const { rows } = await client.query<{ snapshot: string }>("SELECT pg_current_snapshot()::text AS snapshot");
    if (this.#pooled && rows[0]?.snapshot !== this.#snapshot) this.#notified();
    this.#snapshot = rows[0]?.snapshot;
  }

  #lost(client: pg.Client, error: unknown): void {
    if (this.#client !== client) return;
    this.close();
    if (!this.#down)
      this.#log.warn(
        { reason: messageOf(error) },
        "lost the connection that listens for commits; polling until it is back",
      );
    this.#down = true;
    this.#timer = setTimeout(() => void this.#connect(), RECONNECT_MS);
  }
}
