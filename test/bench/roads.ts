/** Rows delivered per second by email and SFTP: through `open`, on a SQLite file, with the default settings. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Outbox, open } from "../../outbound/index.ts";
import type { Road } from "./road-server.ts";

const BODY = "Your order has shipped, and should be with you within two days.\n".repeat(16);
const PACK = 'channel files {\n  medium: "sftp"\n}\n';

type Stage = (outbox: Outbox, keys: string[], env: Record<string, string>) => Promise<unknown>;

const stageEmails: Stage = (outbox, keys) => {
  const fields = { medium: "email", subject: "Your order", body: BODY };
  const rows = keys.map((requestId) => ({ requestId, target: `${requestId}@customer.example`, ...fields }));
  return outbox.callMany("stageOutboundRequest", rows);
};

const stageFiles: Stage = async (outbox, keys, env) => {
  await outbox.call("saveOutboundConnection", {
    code: "bank",
    address: env.MEMQL_OUTBOUND_SFTP_ALLOWLIST,
    credential: "BANK",
  });
  const rows = keys.map((idempotencyKey) => ({ channel: "files", connection: "bank", idempotencyKey, body: BODY }));
  return outbox.callMany("enqueueOutbound", rows);
};

/** Timed from the start of the drain, so loading the transport and logging in count, until every result is stored. */
async function measure(road: Road, rows: number, stage: Stage, settings = {}) {
  const folder = mkdtempSync(join(tmpdir(), "memql-bench-"));
  const server = fork(new URL("road-server.ts", import.meta.url), [road], { execArgv: [] });
  const exited = once(server, "exit");
  const failed = () => exited.then(([code]) => Promise.reject(new Error(`the ${road} server exited with ${code}`)));
  const reply = async () => (await Promise.race([once(server, "message"), failed()]))[0];
  let outbox: Outbox | undefined;
  try {
    const env = { ...(await reply()), ...settings };
    mkdirSync(join(folder, "packs/bench"), { recursive: true });
    writeFileSync(join(folder, "packs/bench/files.memql"), PACK);
    outbox = await open({ database: join(folder, "bench.db"), packs: join(folder, "packs"), env });
    await stage(
      outbox,
      Array.from({ length: rows }, (_, index) => `row-${index}`),
      env,
    );
    const start = performance.now();
    await outbox.drain();
    const seconds = (performance.now() - start) / 1000;
    const { sent } = (await outbox.operations.status()).counts;
    server.send("count");
    const arrived = await reply();
    if (sent !== rows || arrived !== rows) throw new Error(`of ${rows} rows, ${sent} read sent and ${arrived} arrived`);
    return rows / seconds;
  } finally {
    await outbox?.close();
    if (server.connected) server.disconnect();
    await exited;
    rmSync(folder, { recursive: true });
  }
}

const ALLOWLIST = { MEMQL_OUTBOUND_EMAIL_ALLOWLIST: "customer.example" };

/** 1 KB emails, over STARTTLS with a login. */
export const benchSmtp = (rows: number) => measure("smtp", rows, stageEmails, ALLOWLIST);

/** 1 KB emails, over HTTPS to the stand-in for Graph, four at a time. */
export const benchGraph = (rows: number) => measure("graph", rows, stageEmails, ALLOWLIST);

/** 1 KB at-most-once files, each synced and renamed, to OpenSSH's sshd. */
export const benchSftp = (rows: number) => measure("sftp", rows, stageFiles);
