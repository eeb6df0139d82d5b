import type { FastifyInstance } from "fastify";
import { MemqlError, messageOf } from "../../../dsl/errors.ts";
import type { Runtime } from "../../runtime.ts";
import { addRoutes, createApp } from "./app.ts";

const GRACE_MS = 10_000;

export interface Server {
  url: string;
  /** Takes no new connections, and lets running requests finish. */
  close(): Promise<void>;
}

async function close(app: FastifyInstance): Promise<void> {
  // Node closes idle connections only once, so one whose request ends later would hold the process open.
  const sweep = setInterval(() => app.server.closeIdleConnections(), 20);
  const deadline = setTimeout(() => app.server.closeAllConnections(), GRACE_MS);
  try {
    await app.close();
  } finally {
    clearInterval(sweep);
    clearTimeout(deadline);
  }
}

/** Serves the API, the console, health and metrics on `MEMQL_HTTP_ADDRESS`. */
export async function startServer(runtime: Runtime): Promise<Server> {
  const address = runtime.settings.http;
  if (address === "off") throw new MemqlError("misuse", "MEMQL_HTTP_ADDRESS is off; set it to HOST:PORT to serve HTTP");
  const app = createApp(runtime);
  await addRoutes(app, runtime);
  await app.ready();
  try {
    return { url: await app.listen({ ...address }), close: () => close(app) };
  } catch (cause) {
    await app.close();
    const fix = "set MEMQL_HTTP_ADDRESS to a free address of this host, or to off";
    throw new MemqlError("invalidSetting", `cannot serve HTTP (${messageOf(cause)}); ${fix}`, { cause });
  }
}
