/**
 * Writes a dump of today's format for each store, and what the library reads from it, into a numbered folder that has
 * `packs`: `node test/formats/write.ts 2`. It needs sqlite3 and PostgreSQL. A released format's folder never changes.
 */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { open } from "../../outbound/index.ts";
import { startCluster } from "../support/postgres.ts";
import { findProgram } from "../support/programs.ts";
import { startReceiver } from "../support/receiver.ts";
import { contentsOf, RECEIVER } from "./contents.ts";

const folder = join(import.meta.dirname, process.argv[2]);
const REPLIES = { failed: 400, retrying: 503, inDoubt: "reset", sending: "hang" };
/** Times are moved into the past, so that all that waits is due on any machine's clock. */
const SHIFT_MS = Date.now() - Date.parse("2025-01-01T00:00:00Z");

function portable(text: string, origin: string) {
  const shifted = (time: number) => (Math.abs(time - Date.now()) < 86_400_000 ? time - SHIFT_MS : time);
  return text
    .replaceAll(origin, RECEIVER)
    .replaceAll(`${hostname()}-${process.pid}-`, "node-")
    .replaceAll(`${folder}/`, "")
    .replace(/\b\d{13}\b/g, (ms) => `${shifted(Number(ms))}`)
    .replace(/\d{4}-[\d-]{5}T[\d:.]{12}Z/g, (time) => new Date(shifted(Date.parse(time))).toISOString());
}

async function until(holds: () => Promise<unknown>) {
  while (!(await holds())) await pause(10);
}

async function writeInvoices(outbox) {
  const [buyer, dueAt] = [{ name: "Zoë", address: { city: "Bonn" } }, "2020-02-29T12:00:00Z"];
  await outbox.callMany("saveInvoice", [
    { id: "a", number: "1", status: "open", total: 0.1 + 0.2, lines: 2, paid: false, dueAt, tags: ["x"], buyer },
    { id: "a", status: "booked", text: "first 😀\0" },
    { id: "a", paid: true },
    { id: "b", number: "2", status: "open" },
  ]);
  await outbox.start();
  await until(async () => (await outbox.operations.status()).parkedRuns);
}

/** Each row's body starts with the status that it is to reach. */
async function writeRows(outbox, receiver) {
  const { call, operations } = outbox;
  const stage = (body: string, more = {}) =>
    call("stageOutboundRequest", { requestId: body, medium: "webhook", target: receiver.url, body, ...more });
  const enqueue = (body: string) =>
    call("enqueueOutbound", { channel: "tax", connection: "office", idempotencyKey: body, body });

  await operations.saveConnection({ code: "office", address: receiver.url, concurrency: 4 });
  const { id } = await enqueue("sent and purged");
  await outbox.drain();
  await call("acknowledgeOutbound", { requestId: id });
  await until(async () => (await operations.purge(0)).purged);

  await stage("sent", { subject: "Grüße", dedupeKey: "d", requestedBy: "books" });
  await stage("failed");
  await stage("retrying", { orderKey: "k" });
  await stage("pending behind it", { orderKey: "k" });
  await stage("cancelled");
  await operations.cancel({ ids: ["cancelled"] }, { note: "not wanted" });
  await enqueue("sent once");
  await enqueue("inDoubt once");
  await outbox.drain();

  const seen = receiver.requests.length;
  await outbox.start();
  await stage("sending");
  await enqueue("sending once");
  await receiver.waitFor(seen + 2);
  await operations.saveConnection({ code: "paused", address: receiver.url, paused: true });
  await call("enqueueOutbound", { channel: "tax", connection: "paused", idempotencyKey: "p", body: "pending once" });
}

async function write(store: string, database: string, dump: () => string) {
  const receiver = await startReceiver(({ body }) => REPLIES[`${body}`.split(" ")[0]] ?? { body: { id: "X-1" } });
  const env = { MEMQL_LOG_LEVEL: "silent", MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url };
  const opened = (more = {}) => open({ database, packs: join(folder, "packs"), env: { ...env, ...more } });

  const hasty = await opened({ MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS: "0.01" });
  await writeInvoices(hasty).finally(hasty.close);
  const outbox = await opened();
  await writeRows(outbox, receiver);
  const contents = `${JSON.stringify(await contentsOf(outbox), null, 2)}\n`;
  writeFileSync(join(folder, `${store}.sql`), portable(dump(), receiver.url));
  writeFileSync(join(folder, `${store}.json`), portable(contents, receiver.url));
  await receiver.close();
  await outbox.close();
}

const output = (program: string, ...args: string[]) => execFileSync(program, args, { encoding: "utf8" });

const scratch = mkdtempSync(join(tmpdir(), "memql-format-"));
const file = join(scratch, "memql.db");
await write("sqlite", file, () => output("sqlite3", file, ".dump")).finally(() => rmSync(scratch, { recursive: true }));

const cluster = await startCluster(findProgram("initdb"));
const dumpCluster = () =>
  output("pg_dump", "--inserts", "--no-owner", "--no-privileges", cluster.url)
    // Comments, and what only psql or one version of the server understands.
    .replace(/^(--.*|\\.*|SET .*|)\n/gm, "");
await write("postgres", cluster.url, dumpCluster).finally(cluster.remove);
