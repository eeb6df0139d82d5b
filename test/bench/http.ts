/** The built package staging over HTTP, beside a fastify route that parses the same request and stores nothing. */

import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Pool } from "undici";
import { median } from "./figures.ts";

const CLIENTS = 64;
const WARM_UP = 5000;
const TOKEN = randomUUID();
const BODY = JSON.stringify({ type: "order.shipped", padding: "x".repeat(987) });

async function startContestant(kind: "bare" | "product", database: string) {
  const child = fork(new URL("http-server.mjs", import.meta.url), [kind, database, TOKEN], {
    execArgv: [],
  });
  const exited = once(child, "exit");
  async function reply() {
    const early = exited.then(([code]) => Promise.reject(new Error(`the ${kind} server exited with ${code}`)));
    return (await Promise.race([once(child, "message"), early]))[0];
  }
  const pool = new Pool(await reply(), { connections: CLIENTS });
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  let sent = 0;

  async function stageUntil(last: number) {
    while (sent < last) {
      const args = { requestId: `row-${sent++}`, medium: "webhook", target: "https://hooks.example/in", body: BODY };
      const path = "/api/call/stageOutboundRequest";
      const answer = await pool.request({ method: "POST", path, headers, body: JSON.stringify(args) });
      const text = await answer.body.text();
      if (answer.statusCode !== 200) throw new Error(`the ${kind} server answered ${answer.statusCode}: ${text}`);
    }
  }

  return {
    /** Requests a second. */
    async run(requests: number) {
      const last = sent + requests;
      const start = performance.now();
      await Promise.all(Array.from({ length: CLIENTS }, () => stageUntil(last)));
      const rate = requests / ((performance.now() - start) / 1000);
      child.send("count");
      const counted = await reply();
      if (counted !== sent) throw new Error(`the ${kind} server has ${counted} of ${sent} rows`);
      return rate;
    },
    async close() {
      await pool.destroy();
      if (child.connected) child.disconnect();
      await exited;
    },
  };
}

/**
 * Median requests a second from 64 clients with 1 KB bodies, over interleaved rounds. Each server has its own process, and
 * the product's worker is not started. `database` must be empty; the default is a fresh SQLite file.
 */
export async function benchHttpStaging(options: { database?: string; requests?: number; rounds?: number } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "memql-bench-"));
  const { database = join(folder, "bench.db"), requests = 20_000, rounds = 5 } = options;
  const rates = { bare: [] as number[], product: [] as number[] };
  const started = [];
  try {
    for (const kind of ["bare", "product"] as const) started.push({ kind, ...(await startContestant(kind, database)) });
    for (const { run } of started) await run(WARM_UP);
    for (let round = 0; round < rounds; round++) {
      for (const { kind, run } of started) rates[kind].push(await run(requests));
    }
  } finally {
    for (const { close } of started) await close();
    rmSync(folder, { recursive: true });
  }
  return { bare: median(rates.bare), product: median(rates.product) };
}
