import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import pg from "pg";

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** PostgreSQL and PgBouncer refuse to run as root, so root runs them as nobody. */
export const unprivileged = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};

export function unprivilegedFolder(prefix: string) {
  const folder = mkdtempSync(join(tmpdir(), prefix));
  if (unprivileged.uid) chownSync(folder, unprivileged.uid, unprivileged.gid);
  return folder;
}

/** A throwaway cluster on a free loopback port. `initdb` is that program's path. */
export async function startCluster(initdb: string, settings: Record<string, string | number> = {}) {
  const folder = unprivilegedFolder("memql-pg-");
  const data = join(folder, "data");
  const port = await freePort();
  const run = (program: string, args: string[]) =>
    execFileSync(join(dirname(initdb), program), args, { ...unprivileged, cwd: folder, stdio: "pipe" });
  const all = {
    port,
    listen_addresses: "127.0.0.1",
    unix_socket_directories: folder,
    max_connections: 300,
    ...settings,
  };
  const options = Object.entries(all).map(([name, value]) => `-c ${name}=${value}`);
  const start = () => run("pg_ctl", ["start", "-w", "-D", data, "-l", join(folder, "log"), "-o", options.join(" ")]);
  /** "immediate" is a crash: the server recovers from its log at the next start. */
  const stop = (mode = "immediate") => run("pg_ctl", ["stop", "-w", "-D", data, "-m", mode]);

  run("initdb", ["-D", data, "-U", "memql", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]);
  start();
  return {
    port,
    url: `postgres://memql@127.0.0.1:${port}/postgres`,
    start,
    stop,
    remove() {
      try {
        stop();
      } finally {
        rmSync(folder, { recursive: true, force: true });
      }
    },
  };
}

export async function queryOnce(url: string, sql: string, parameters: unknown[] = []) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql, parameters)).rows;
  } finally {
    await client.end();
  }
}

/** An empty database on the server at `url`. */
export async function createDatabase(url: string) {
  const name = `memql_test_${crypto.randomUUID().replaceAll("-", "")}`;
  await queryOnce(url, `CREATE DATABASE ${name}`);
  const address = new URL(url);
  address.pathname = name;
  return { dsn: address.href, drop: () => queryOnce(url, `DROP DATABASE ${name} WITH (FORCE)`) };
}
