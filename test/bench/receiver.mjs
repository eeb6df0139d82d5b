// The receiver of every trial, in a process of its own. It tells its parent its origins, and answers by path:
// /hook at once, /slow after 100 ms, /hang never, and /timed at once, noting when each id came.
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";

const [{ destinations, tls }] = await once(process, "message");
let seen = { count: 0, bytes: 0, times: {} };

function handle(request, response) {
  const { url } = request;
  if (url === "/seen") {
    response.end(JSON.stringify(seen));
    seen = { count: 0, bytes: 0, times: {} };
    return;
  }
  request.on("data", (chunk) => {
    seen.bytes += chunk.length;
  });
  request.on("end", () => {
    if (url === "/hang") return;
    if (request.headers["webhook-signature"]) seen.count++;
    if (url.startsWith("/timed/")) seen.times[url.slice(7)] = Number(process.hrtime.bigint()) / 1e6;
    if (url === "/slow") setTimeout(() => response.end(), 100);
    else response.end();
  });
}

async function listen(server, scheme) {
  server.keepAliveTimeout = 60_000;
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  return `${scheme}://127.0.0.1:${server.address().port}`;
}

const origins = [];
for (let n = 0; n < destinations; n++) origins.push(await listen(createServer(handle), "http"));
process.send({ origins, secure: await listen(createTlsServer(tls, handle), "https") });
process.on("disconnect", () => process.exit());
