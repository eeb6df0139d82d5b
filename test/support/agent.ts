import type { ServerOptions } from "node:https";
import { onTestFinished } from "vitest";
import { startServer } from "../../outbound/operator/http/server.ts";
import { channelText } from "./channels.ts";
import { startCli } from "./cli.ts";
import { receiving } from "./courier.ts";
import { reached, runtimeOn, type Setup } from "./outbox.ts";
import type { Reply, Script } from "./receiver.ts";
import type { TestStore } from "./stores.ts";

export const TOKENS = { plant: "plant-token-for-tests", office: "office-token-for-tests" };
export const AGENT_TOKENS = { MEMQL_AGENT_TOKENS: `plant=${TOKENS.plant}, office=${TOKENS.office}` };

/** An agent's process, with the token of its tag unless `env` has another. */
export function startAgent(server: string, env = {}, tag = "plant") {
  return startCli(["agent", "--server", server, "--tag", tag], { env: { MEMQL_AGENT_TOKEN: TOKENS[tag], ...env } });
}

/**
 * A running node with no allowlist, and a receiver that its connection `erp` leads to, through the tag `plant`.
 * `keys` are those of the channel `orders`.
 */
export async function siteOn(store: TestStore, script: Script | Reply = 200, keys = {}, setup: Setup = {}) {
  const receiver = await receiving(script);
  const options = { pack: channelText("orders", keys), ...setup, env: { ...AGENT_TOKENS, ...setup.env } };

  async function startNode(database?: string) {
    const runtime = await runtimeOn(store, { ...options, database });
    await runtime.start();
    const server = await startServer(runtime);
    onTestFinished(() => server.close());
    return { runtime, server, url: server.url };
  }

  const node = await startNode();
  const { runtime } = node;
  const connect = (fields = {}) =>
    runtime.operations.saveConnection({ code: "erp", address: receiver.url, agentTag: "plant", ...fields });
  await connect();
  return {
    ...node,
    receiver,
    connect,
    /** Another node on the same database. */
    peer: () => startNode(runtime.settings.database),
    agent: (env?, tag?) => startAgent(node.url, env, tag),
    /** Gives the row's id. */
    async enqueue(idempotencyKey = "A-1", more = {}): Promise<string> {
      const args = { channel: "orders", connection: "erp", idempotencyKey, body: idempotencyKey, ...more };
      return (await runtime.call("enqueueOutbound", args)).result.id;
    },
    show: (id: string) => runtime.operations.show(id),
    status: () => runtime.operations.status(),
    reaches: (id: string, status) => reached(runtime, id, status),
  };
}

export interface Passage {
  route: string;
  sent: { results?: unknown[]; wants?: unknown[] };
  bytes: number;
  /** Passes the request on, and gives the node's answer. */
  forward(to?: string): Promise<{ status: number; body: { supplies?: { claims: unknown[] }[] } }>;
}

/** Stands between an agent and a node, under a path of its own. Where `meddle` gives nothing, it passes the request on. */
export async function proxyTo(
  node: string,
  meddle: (passage: Passage) => Promise<Reply | undefined> | Reply | undefined,
  tls?: ServerOptions,
) {
  const proxy = await receiving(
    async ({ url, headers, body }) => {
      const path = url.replace("/outbound", "");
      const forward = async (to = node) => {
        const { authorization = "" } = headers;
        const request = { method: "POST", headers: { authorization, "content-type": "application/json" }, body };
        const response = await fetch(to + path, request).catch(() => Response.json({}, { status: 502 }));
        return { status: response.status, body: await response.json() };
      };
      const passage = { route: path.split("/")[3], sent: JSON.parse(String(body)), bytes: body.length, forward };
      return (await meddle(passage)) ?? forward();
    },
    { tls },
  );
  return { ...proxy, url: `${proxy.url}/outbound/` };
}
