/** The worker, on a machine inside someone else's network, with a node's HTTP API in place of a database. */
import { once } from "node:events";
import { MemqlError } from "../../dsl/errors.ts";
import { Loop } from "../../engine/loop.ts";
import { isCredentialName } from "../channels/names.ts";
import type { Logger } from "../log.ts";
import { HEARTBEAT_MS } from "../rows/nodes.ts";
import { nodeName } from "../runtime.ts";
import type { Settings } from "../settings.ts";
import { createCourier } from "../transports/courier.ts";
import type { Courier } from "../transports/message.ts";
import { Worker } from "../worker/worker.ts";
import { Client, Refused } from "./client.ts";
import { HttpLedger } from "./http-ledger.ts";
import { MOST } from "./protocol.ts";
import { parseServerUrl } from "./server-url.ts";

/** In a backlog the queues never stop changing, so every poll would be answered at once. */
const POLL_REST_MS = 20;
const FAREWELL_MS = 3000;

export interface AgentOptions {
  server: string;
  tag: string;
  settings: Settings;
  log: Logger;
}

/** What to change, if waiting will not help. Once a node has answered, a strange answer is a proxy's bad day. */
function fixFor(error: unknown, connected: boolean): string | undefined {
  if (!(error instanceof Refused)) return undefined;
  if (error.code === "unauthorized" || error.code === "forbidden") {
    return "MEMQL_AGENT_TOKEN and --tag must match an entry of the node's MEMQL_AGENT_TOKENS";
  }
  const passing = connected || error.status >= 500 || error.status === 408 || error.status === 429;
  return passing ? undefined : "--server must be the address that a node's API is served under";
}

export class Agent {
  readonly #log: Logger;
  readonly #courier: Courier;
  readonly #client: Client;
  readonly #ledger: HttpLedger;
  readonly #worker: Worker;
  readonly #polls: Loop;
  readonly #heartbeats: Loop;
  readonly #ending = new AbortController();
  #connected = false;
  #refusal: MemqlError | undefined;

  constructor({ server, tag, settings, log }: AgentOptions) {
    const url = parseServerUrl(server);
    if (settings.agentToken === undefined) {
      const fix = "set it to the token that the node's MEMQL_AGENT_TOKENS has for this tag";
      throw new MemqlError("invalidSetting", `MEMQL_AGENT_TOKEN is not set; ${fix}`);
    }
    const courier = createCourier(settings, { log, agent: true });
    const name = nodeName().replace(/[^\w.-]/g, "_");
    this.#log = log;
    this.#courier = courier;
    this.#client = new Client(url, settings.agentToken, { name, tag, media: [...courier.media] });
    this.#ledger = new HttpLedger(this.#client, courier);
    this.#worker = new Worker({ ledger: this.#ledger, courier, settings, log });
    this.#polls = new Loop("the poll for rows", log, () => this.#poll().catch(this.#failed));
    this.#heartbeats = new Loop("the heartbeat", log, () => this.#heartbeat().catch(this.#failed));
  }

  /** Delivers the tag's rows until `stop`. When the node turns it away, it stops in the same way, and then rejects. */
  async run(): Promise<void> {
    this.#worker.start();
    this.#heartbeats.start();
    await once(this.#ending.signal, "abort");
    await Promise.all([this.#worker.stop(), this.#heartbeats.stop().then(() => this.#polls.stop())]);
    if (this.#connected) {
      // If these fail, leases run out and the heartbeat is missed.
      const patience = AbortSignal.timeout(FAREWELL_MS);
      await Promise.allSettled([this.#ledger.returnUnanswered(patience), this.#client.post("leave", {}, patience)]);
    }
    await Promise.all([this.#courier.close(), this.#client.close()]);
    if (this.#refusal) throw this.#refusal;
  }

  stop(): void {
    this.#ending.abort();
  }

  async #poll(): Promise<number> {
    await this.#ledger.poll(this.#ending.signal);
    this.#worker.wake();
    return POLL_REST_MS;
  }

  async #heartbeat(): Promise<number> {
    const credentials = this.#courier.credentialNames().filter(isCredentialName).slice(0, MOST.credentials);
    const lanes = this.#worker.lanes().slice(0, MOST.lanes);
    const { server, identity } = this.#client;
    await this.#client.post("heartbeat", { credentials, lanes }, this.#ending.signal);
    if (!this.#connected) this.#log.info({ server, agent: identity }, "the agent is connected");
    this.#connected = true;
    this.#polls.start();
    return HEARTBEAT_MS;
  }

  /** Throws what is worth waiting out, which the loop then logs and tries again. */
  readonly #failed = (error: Error): number => {
    const fix = fixFor(error, this.#connected);
    if (fix !== undefined) this.#refusal ??= new MemqlError("invalidSetting", `${error.message} (${fix})`);
    else if (!this.#ending.signal.aborted) throw error;
    this.stop();
    return Infinity;
  };
}
