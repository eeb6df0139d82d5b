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
  /** Asks for a graceful stop. */
  signal: AbortSignal;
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

/** Delivers the tag's rows until it is stopped. Rejects, after a graceful stop, when the node turns it away. */
export async function runAgent({ server, tag, settings, log, signal }: AgentOptions): Promise<void> {
  const url = parseServerUrl(server);
  if (settings.agentToken === undefined) {
    const fix = "set it to the token that the node's MEMQL_AGENT_TOKENS has for this tag";
    throw new MemqlError("invalidSetting", `MEMQL_AGENT_TOKEN is not set; ${fix}`);
  }
  const courier = createCourier(settings, { log, agent: true });
  const identity = { name: nodeName().replace(/[^\w.-]/g, "_"), tag, media: [...courier.media] };
  const client = new Client(url, settings.agentToken, identity);
  const ledger = new HttpLedger(client, courier);
  const worker = new Worker({ ledger, courier, settings, log });

  const ending = new AbortController();
  const end = (): void => ending.abort();
  let connected = false;
  let refusal: MemqlError | undefined;

  const loop = (name: string, step: () => Promise<number>): Loop =>
    new Loop(name, log, () =>
      step().catch((error: Error) => {
        const fix = fixFor(error, connected);
        if (fix === undefined && !ending.signal.aborted) throw error;
        if (fix !== undefined) refusal ??= new MemqlError("invalidSetting", `${error.message} (${fix})`);
        end();
        return Infinity;
      }),
    );

  const polls = loop("the poll for rows", async () => {
    await ledger.poll(ending.signal);
    worker.wake();
    return POLL_REST_MS;
  });

  const heartbeats = loop("the heartbeat", async () => {
    const credentials = courier.credentialNames().filter(isCredentialName).slice(0, MOST.credentials);
    await client.post("heartbeat", { credentials, lanes: worker.lanes().slice(0, MOST.lanes) }, ending.signal);
    if (!connected) log.info({ server: url, ...identity }, "the agent is connected");
    connected = true;
    polls.start();
    return HEARTBEAT_MS;
  });

  signal.addEventListener("abort", end);
  worker.start();
  heartbeats.start();
  if (signal.aborted) end();
  else await once(ending.signal, "abort");

  await Promise.all([worker.stop(), heartbeats.stop().then(() => polls.stop())]);
  if (connected) {
    // If these fail, leases run out and the heartbeat is missed, which comes to the same.
    const patience = AbortSignal.timeout(FAREWELL_MS);
    await Promise.allSettled([ledger.returnUnanswered(patience), client.post("leave", {}, patience)]);
  }
  await Promise.all([courier.close(), client.close()]);
  if (refusal) throw refusal;
}
