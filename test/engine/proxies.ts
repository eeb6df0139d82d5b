import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { eventually } from "../support/outbox.ts";
import { freePort, queryOnce, unprivileged, unprivilegedFolder } from "../support/postgres.ts";

interface Link {
  /** All that the client has sent. */
  sent: string;
  /** Passes nothing more, and closes nothing, like a firewall that has forgotten the connection. */
  silence(): void;
  /** Lets the server have what was sent, and drops the client before the answer. */
  cut(): void;
}

const atPort = (dsn: string, port: number) => Object.assign(new URL(dsn), { hostname: "127.0.0.1", port }).href;

export async function startProxy(dsn: string) {
  const { hostname, port } = new URL(dsn);
  const sockets: Socket[] = [];
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const upstream = connect({ host: hostname, port: Number(port), noDelay: true });
    for (const socket of [client, upstream]) sockets.push(socket.on("error", () => {}));
    client.pipe(upstream).pipe(client);
    const link: Link = {
      sent: "",
      silence() {
        client.unpipe();
        upstream.unpipe();
      },
      cut() {
        link.silence();
        client.destroy();
        upstream.resume();
      },
    };
    client.on("data", (chunk) => {
      link.sent += chunk;
      proxy.onSent(link);
    });
    proxy.links.push(link);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const proxy = { dsn: atPort(dsn, (server.address() as AddressInfo).port), links: [] as Link[], onSent(_: Link) {} };
  return proxy;
}

/** PgBouncer in transaction mode, with so few server connections that clients must share them. */
export async function startPgBouncer(program: string, dsn: string) {
  const url = new URL(dsn);
  const folder = unprivilegedFolder("memql-bouncer-");
  const port = await freePort();
  writeFileSync(join(folder, "users"), `"${url.username}" "${url.password}"\n`);
  writeFileSync(
    join(folder, "ini"),
    `[databases]\n* = host=${url.hostname} port=${url.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = ${port}
unix_socket_dir =\nauth_type = trust\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 3\n`,
  );
  const child = spawn(program, ["ini"], { ...unprivileged, cwd: folder });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
    rmSync(folder, { recursive: true });
  });
  const bouncer = { dsn: atPort(dsn, port), log: "" };
  child.stderr.on("data", (chunk) => (bouncer.log += chunk));
  await eventually(() => queryOnce(bouncer.dsn, "SELECT 1"));
  return bouncer;
}
