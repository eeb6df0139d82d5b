import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTlsServer, type ServerOptions } from "node:https";
import type { AddressInfo, Socket } from "node:net";

export interface Received {
  method: string;
  /** The path and the query. */
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  /** `Date.now()` when its last byte came. */
  at: number;
  socket: Socket;
}

/**
 * What to do with a request that has been read in full. A `body` that is not text or bytes goes as JSON. "hang" never
 * answers, "reset" drops the connection, and "manual" leaves the response to the script.
 */
export type Reply =
  | number
  | { status?: number; headers?: Record<string, string | string[]>; body?: unknown }
  | "hang"
  | "reset"
  | "manual";

export type Script = (request: Received, response: ServerResponse) => Reply | Promise<Reply>;

/** The replies in turn, and then the last one for ever: `inTurn(503, 200)`. */
export function inTurn(...replies: Reply[]): Script {
  let next = 0;
  return () => replies[Math.min(next++, replies.length - 1)];
}

function perform(reply: Reply, response: ServerResponse) {
  if (reply === "hang" || reply === "manual") return;
  if (reply === "reset") return void response.destroy();
  const { status = 200, headers, body = "" } = typeof reply === "number" ? { status: reply } : reply;
  response
    .writeHead(status, headers)
    .end(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
}

/** A server on a free loopback port that records requests and answers as its script says. With `tls`, it is HTTPS. */
export async function startReceiver(
  script: Script | Reply = 200,
  options: { tls?: ServerOptions; port?: number } = {},
) {
  const waiting = new Set<() => void>();
  const sockets = new Set<Socket>();

  function handle(request: IncomingMessage, response: ServerResponse) {
    const chunks: Buffer[] = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", async () => {
      const { method = "", url = "", headers, socket } = request;
      const received = { method, url, headers, body: Buffer.concat(chunks), at: Date.now(), socket };
      receiver.requests.push(received);
      for (const check of waiting) check();
      const { script } = receiver;
      perform(typeof script === "function" ? await script(received, response) : script, response);
    });
  }

  const server = options.tls ? createTlsServer(options.tls, handle) : createServer(handle);
  server.on("connection", (socket: Socket) => {
    receiver.connections++;
    sockets.add(socket.on("close", () => sockets.delete(socket)));
  });
  await once(server.listen({ port: options.port ?? 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  const { port } = server.address() as AddressInfo;

  const receiver = {
    port,
    /** The origin, such as `http://127.0.0.1:41234`. */
    url: `${options.tls ? "https" : "http"}://127.0.0.1:${port}`,
    /** May be replaced at any time. */
    script,
    requests: [] as Received[],
    /** How many have ever been opened. */
    connections: 0,
    /** Those that are open now. */
    sockets,
    /** Resolves with the requests, once there are so many, or once the test of them holds. */
    waitFor(wanted: number | ((requests: Received[]) => boolean)) {
      return new Promise<Received[]>((resolve) => {
        const check = () => {
          if (typeof wanted === "number" ? receiver.requests.length < wanted : !wanted(receiver.requests)) return;
          waiting.delete(check);
          resolve(receiver.requests);
        };
        waiting.add(check);
        check();
      });
    },
    async close() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  return receiver;
}

export type Receiver = Awaited<ReturnType<typeof startReceiver>>;
