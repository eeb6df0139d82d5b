/** The servers that trials share, and the running of one trial. */
import { type ChildProcess, execFileSync, fork, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { makeCertificates } from "../support/certificates.ts";
import { createDatabase, freePort, queryOnce, startCluster } from "../support/postgres.ts";
import { needs } from "../support/programs.ts";

export interface Contestant {
  label: string;
  contestant: string;
  store: "sqlite" | "postgres" | "redis" | "none";
}

export interface Trial {
  work: string;
  rows: number;
  destinations?: number;
  variant?: string;
  bodyBytes?: number;
}

export interface Figures {
  value: number;
  megabytes?: number;
  cpuMicros?: number;
  reads?: Record<string, number>;
}

/** A peer retries a failing job for ever. */
const LONGEST_TRIAL_MS = 10 * 60_000;
/** Another process stages their rows first, so that the memory measured is the worker's alone. */
const ON_A_BACKLOG = ["drain", "backlog", "slow"];

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

async function answerOf(child: ChildProcess, question: object) {
  child.send(question);
  const failed = once(child, "exit").then(([code]) =>
    Promise.reject(new Error(`a benchmark process ended with ${code}`)),
  );
  return (await Promise.race([once(child, "message"), failed]))[0];
}

async function startRedis(program: string, dir: string) {
  const port = await freePort();
  // A rewrite of the log would slow the trial, in a child that outlives the server.
  const log = { appendonly: "yes", appendfsync: "always", "auto-aof-rewrite-percentage": 0 };
  const settings = { port, dir, bind: "127.0.0.1", save: "", ...log };
  const child = spawn(
    program,
    Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]),
  );
  await new Promise((resolve) => child.stdout.on("data", (text) => /Ready to accept/.test(text) && resolve(0)));
  return { port, stop: () => Promise.all([once(child, "exit"), child.kill("SIGKILL")]) };
}

export async function openArena() {
  const folder = mkdtempSync(join(tmpdir(), "memql-bench-"));
  const { ca, server } = makeCertificates();
  const caFile = join(folder, "ca.pem");
  writeFileSync(caFile, ca);
  const secret = `whsec_${randomBytes(32).toString("base64")}`;
  const receiver = fork(here("receiver.mjs"), { execArgv: [] });
  const { origins, secure } = await answerOf(receiver, { destinations: 1000, tls: server });
  const initdb = needs("initdb", "the PostgreSQL trials");
  const redisServer = needs("redis-server", "the BullMQ trials");
  const cluster = initdb ? await startCluster(initdb, { shared_buffers: "1GB", max_wal_size: "8GB" }) : undefined;

  async function inProcess(task: object): Promise<Figures> {
    const execArgv = process.env.BENCH_NODE_OPTIONS?.split(" ") ?? [];
    const env = { ...process.env, NODE_EXTRA_CA_CERTS: caFile };
    const child = fork(here("trial.mjs"), { execArgv, env, timeout: LONGEST_TRIAL_MS });
    const ended = once(child, "exit");
    return await answerOf(child, task).finally(() => ended);
  }

  async function run({ contestant, store }: Contestant, trial: Trial): Promise<Figures> {
    if (!["memql", "undici"].includes(contestant) && !existsSync(here("peers/node_modules"))) {
      execFileSync("npm", ["ci", "--ignore-scripts", "--omit=peer"], { cwd: here("peers"), stdio: ["ignore", 2, 2] });
    }
    const dir = mkdtempSync(join(folder, "trial-"));
    const database = store === "postgres" && cluster ? await createDatabase(cluster.url) : undefined;
    const redis = store === "redis" && redisServer ? await startRedis(redisServer, dir) : undefined;
    try {
      const dsn = database?.dsn ?? join(dir, "bench.db");
      const places = { origins: origins.slice(0, trial.destinations ?? 10), secure, dsn, redisPort: redis?.port };
      const task = { ...trial, ...places, contestant, secret };
      if (ON_A_BACKLOG.includes(trial.work) && store !== "none") await inProcess({ ...task, filling: true });
      return await inProcess(task);
    } finally {
      await redis?.stop();
      await database?.drop();
      // So that no trial pays for writing out the last one's pages.
      if (database && cluster) await queryOnce(cluster.url, "CHECKPOINT");
      rmSync(dir, { recursive: true });
    }
  }

  return {
    run,
    hosts: ({ store }: Contestant) => (store !== "postgres" || !!cluster) && (store !== "redis" || !!redisServer),
    close() {
      receiver.kill();
      cluster?.remove();
      rmSync(folder, { recursive: true });
    },
  };
}

export type Arena = Awaited<ReturnType<typeof openArena>>;
