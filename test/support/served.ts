import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { addRoutes, createApp } from "../../outbound/operator/http/app.ts";
import { startServer } from "../../outbound/operator/http/server.ts";
import type { Runtime } from "../../outbound/runtime.ts";
import { reached, runtimeOn, type Setup } from "./outbox.ts";
import { type Reply, startReceiver } from "./receiver.ts";
import type { TestStore } from "./stores.ts";

export const ADMIN_TOKEN = "admin-token-for-tests";
export const API_TOKEN = "api-token-for-tests";
export const OUTBOUND = "/api/integration/outbound";
export const HTML_ANSWER = `<img src=x onerror="document.title='ran'"><h1 id="injected">answer-marker</h1>`;
export const PATIENTLY = { timeout: 30_000, interval: 20 };

const PACKS = fileURLToPath(new URL("operator-packs", import.meta.url));

/** The receiver's path is the status that its answer gives a row. */
const REPLIES: Record<string, Reply> = {
  "/sent": { status: 200, body: HTML_ANSWER },
  "/failed": { status: 400, headers: { "content-type": "text/html" }, body: HTML_ANSWER },
  "/retrying": { status: 503, headers: { "retry-after": "3600" } },
  "/inDoubt": "reset",
};

/** A running node with its HTTP server and a receiver, all closed when the test ends. */
export async function serve(store: TestStore, { env, ...setup }: Setup = {}) {
  const receiver = await startReceiver(({ url }) => REPLIES[url] ?? 404);
  onTestFinished(() => receiver.close());
  const settings = {
    MEMQL_ADMIN_TOKEN: ADMIN_TOKEN,
    MEMQL_API_TOKEN: API_TOKEN,
    MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url,
  };
  const runtime = await runtimeOn(store, { packs: PACKS, ...setup, env: { ...settings, ...env } });
  await runtime.start();
  const server = await startServer(runtime);
  onTestFinished(() => server.close());

  /** A `body` that is not text or bytes goes as JSON. */
  const client = (token?: string) => async (method: string, path: string, body?: unknown) => {
    const response = await fetch(server.url + path, {
      method,
      redirect: "manual",
      headers: { "content-type": "application/json", ...(token !== undefined && { authorization: `Bearer ${token}` }) },
      body: typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    const { status, headers } = response;
    const text = await response.text();
    const json = text && headers.get("content-type")?.includes("json") ? JSON.parse(text) : undefined;
    return { status, headers, text, json, outcome: json?.error ? `${status} ${json.error.code}` : String(status) };
  };

  const reaches = (id: string, status) => reached(runtime, id, status);

  return {
    url: server.url,
    server,
    runtime,
    receiver,
    client,
    admin: client(ADMIN_TOKEN),
    api: client(API_TOKEN),
    anonymous: client(),
    reaches,

    /** Stages a direct row, and waits until the worker has given it this status. */
    async direct(requestId: string, status: "pending" | "sent" | "failed" | "retrying", args = {}) {
      const notBefore = status === "pending" ? "2999-01-01T00:00:00Z" : undefined;
      const target = `${receiver.url}/${status}`;
      await runtime.call("stageOutboundRequest", {
        requestId,
        medium: "webhook",
        target,
        body: "{}",
        notBefore,
        ...args,
      });
      await reaches(requestId, status);
    },

    /** The same for an at-most-once row, through a connection named after the status. Gives the row's id. */
    async invoice(idempotencyKey: string, status: "sent" | "failed" | "inDoubt", args = {}) {
      await runtime.operations.saveConnection({ code: status, address: `${receiver.url}/${status}` });
      const request = { channel: "invoices", idempotencyKey, connection: status, body: "{}", ...args };
      const { id } = (await runtime.call("enqueueOutbound", request)).result;
      await reaches(id, status);
      return id;
    },

    async parkRuns(...orderIds: string[]) {
      for (const orderId of orderIds) await runtime.call("placeOrder", { orderId, email: "a@b.example", total: 5000 });
      await expect.poll(async () => (await runtime.operations.status()).parkedRuns, PATIENTLY).toBe(orderIds.length);
    },
  };
}

/** Every route that the server registers, with its parameters written as `{name}`. */
export async function routesOf(runtime: Runtime) {
  const routes: { method: string; path: string }[] = [];
  const app = createApp(runtime);
  app.addHook("onRoute", ({ method, url }) => {
    for (const each of [method].flat()) routes.push({ method: each, path: url.replace(/:(\w+)/g, "{$1}") });
  });
  await addRoutes(app, runtime);
  await app.close();
  return routes;
}
