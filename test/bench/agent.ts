/** Rows delivered per second by a real `agent` process, through a real `serve` process on a SQLite file. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { type Outbox, open } from "../../outbound/index.ts";

const MAIN = fileURLToPath(new URL("../../dist/outbound/cli/main.js", import.meta.url));
const BODY = JSON.stringify({ text: "x".repeat(1013) });
const TOKEN = "bench-agent-token";
const PATIENCE_MS = 600_000;

function start(args: string[], cwd: string, env: Record<string, string>) {
  const child = spawn(process.execPath, [MAIN, ...args], { cwd, env, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  const lines = createInterface({ input: child.stderr });
  return {
    /** The first line of its log that has this text. */
    logged: (text: string) =>
      new Promise<{ url: string }>((resolve, reject) => {
        lines.on("line", (line) => line.includes(text) && resolve(JSON.parse(line)));
        void exited.then(([code]) => reject(new Error(`${args[0]} exited with ${code}`)));
      }),
    stop: () => child.kill() && exited,
  };
}

async function allSent(outbox: Outbox, rows: number, arrived: () => number) {
  const deadline = performance.now() + PATIENCE_MS;
  while (arrived() < rows || (await outbox.operations.status()).counts.sent < rows) {
    if (performance.now() > deadline) throw new Error(`${rows} rows were not sent in time; ${arrived()} arrived`);
    await pause(5);
  }
  if (arrived() !== rows) throw new Error(`${rows} rows arrived as ${arrived()} requests`);
}

/** 1 KB webhooks over one connection, with the default settings. Timed from the agent's first contact until every result is stored. */
export async function benchAgent(rows: number, delivery: "atLeastOnce" | "atMostOnce" = "atLeastOnce") {
  const folder = mkdtempSync(join(tmpdir(), "memql-bench-"));
  const packs = join(folder, "packs");
  mkdirSync(join(packs, "bench"), { recursive: true });
  writeFileSync(
    join(packs, "bench/orders.memql"),
    `channel orders {\n  medium: "webhook"\n  delivery: "${delivery}"\n}\n`,
  );
  let arrived = 0;
  const receiver = createServer((request, response) => {
    arrived++;
    request.resume().on("end", () => response.end());
  });
  await once(receiver.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  const outbox = await open({ database: join(folder, "memql.db"), packs, env: {} });
  const running: ReturnType<typeof start>[] = [];
  try {
    const address = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
    await outbox.call("saveOutboundConnection", { code: "erp", address, agentTag: "plant" });
    const row = { channel: "orders", connection: "erp", body: BODY };
    await outbox.callMany(
      "enqueueOutbound",
      Array.from({ length: rows }, (_, index) => ({ ...row, idempotencyKey: `row-${index}` })),
    );
    const node = start(["serve"], folder, { MEMQL_HTTP_ADDRESS: "127.0.0.1:0", MEMQL_AGENT_TOKENS: `plant=${TOKEN}` });
    running.push(node);
    const { url } = await node.logged("serving HTTP");
    const agent = start(["agent", "--server", url, "--tag", "plant"], folder, { MEMQL_AGENT_TOKEN: TOKEN });
    running.unshift(agent);
    await agent.logged("connected");
    const began = performance.now();
    await allSent(outbox, rows, () => arrived);
    return rows / ((performance.now() - began) / 1000);
  } finally {
    for (const child of running) await child.stop();
    await outbox.close();
    receiver.close();
    rmSync(folder, { recursive: true });
  }
}
