import pg from "pg";
import type { Log } from "../store.ts";
import { reasonOf } from "./errors.ts";

export const CHANNEL = "memql_work";
const PING_INTERVAL_MS = 5000;
const RECONNECT_MS = 1000;

/** Keeps a LISTEN connection alive. A silent one looks like an idle one, so it is pinged. */
export class Listener {
  readonly #config: pg.ClientConfig;
  readonly #log: Log;
  readonly #notified: (payload?: string) => void;
  #client: pg.Client | undefined;
  #timer: NodeJS.Timeout | undefined;
  #down = false;

  constructor(config: pg.ClientConfig, log: Log, notified: (payload?: string) => void) {
    this.#config = { ...config, query_timeout: PING_INTERVAL_MS };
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
      await client.query(`LISTEN ${CHANNEL}`);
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
      client.query("SELECT 1").then(
        () => this.#pingLater(client),
        (error: unknown) => this.#lost(client, error),
      );
    };
    this.#timer = setTimeout(ping, PING_INTERVAL_MS);
  }

  #lost(client: pg.Client, error: unknown): void {
    if (this.#client !== client) return;
    this.close();
    if (!this.#down)
      this.#log.warn({ reason: reasonOf(error) }, "lost the LISTEN connection; polling until it is back");
    this.#down = true;
    this.#timer = setTimeout(() => void this.#connect(), RECONNECT_MS);
  }
}
