/** A receiver for development, on loopback. */
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf } from "../../dsl/errors.ts";
import { UsageError } from "./failure.ts";
import type { JsonOption } from "./options.ts";
import { stopSignal } from "./signals.ts";
import { note, printJson, section, write } from "./terminal/output.ts";

const HOST = "127.0.0.1";
const SHOWN_BYTES = 1_000_000;

interface Received {
  time: string;
  method?: string;
  url?: string;
  headers: IncomingMessage["headers"];
  body: string;
  /** Of the whole body. */
  bytes: number;
}

async function receive(request: IncomingMessage): Promise<Received> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request) {
    if (bytes < SHOWN_BYTES) chunks.push(chunk);
    bytes += chunk.length;
  }
  const { method, url, headers } = request;
  if (headers.authorization) headers.authorization = headers.authorization.replace(/^(\w+ )?.*/, "$1***");
  const body = Buffer.concat(chunks).subarray(0, SHOWN_BYTES).toString();
  return { time: new Date().toISOString(), method, url, headers, body, bytes };
}

function describe({ time, method, url, headers, body, bytes }: Received): string {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  const rest = bytes > SHOWN_BYTES ? `… (${bytes} bytes in all)` : "";
  return `${section(`${method} ${url} at ${time}`, [...lines, "", body + rest].join("\n"))}\n`;
}

export async function listen({ port, status, json }: JsonOption & { port: number; status: number }): Promise<void> {
  const stop = stopSignal();
  const server = createServer((request, response) => {
    receive(request)
      .then((received) => (json ? printJson(received) : write(describe(received))))
      .then(
        () => response.writeHead(status).end(),
        () => response.destroy(),
      );
  });
  await once(server.listen(port, HOST), "listening").catch((error: unknown) => {
    throw new UsageError(`cannot listen (${messageOf(error)}); choose another port with --port`);
  });
  note(`Listening on http://${HOST}:${(server.address() as AddressInfo).port} and answering ${status}. Ctrl-C stops.`);
  await stop;
  server.close().closeAllConnections();
}
