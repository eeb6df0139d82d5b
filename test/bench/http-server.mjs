/** The server side of http.ts: `bare`, or `product` and a database. It sends its URL, and counts its rows when asked. */
import Fastify from "fastify";
import { startServer } from "../../dist/outbound/operator/http/server.js";
import { openRuntime } from "../../dist/outbound/runtime.js";

async function bare() {
  let count = 0;
  const app = Fastify().post("/api/call/:name", async ({ body }) => {
    count++;
    return { result: { id: body.requestId, status: "pending" } };
  });
  return { url: await app.listen({ host: "127.0.0.1", port: 0 }), count: async () => count, close: () => app.close() };
}

async function product(database, token) {
  const runtime = await openRuntime({ database, env: { MEMQL_HTTP_ADDRESS: "127.0.0.1:0", MEMQL_API_TOKEN: token } });
  const server = await startServer(runtime);
  return {
    url: server.url,
    count: async () => (await runtime.operations.status()).counts.pending,
    close: () => server.close().then(() => runtime.close()),
  };
}

const [kind, database = "", token = ""] = process.argv.slice(2);
const server = await (kind === "bare" ? bare() : product(database, token));
process.on("message", async () => process.send(await server.count()));
process.on("disconnect", () => server.close());
process.send(server.url);
