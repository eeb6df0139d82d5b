import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import pg from "pg";
import { expect, onTestFinished } from "vitest";
import { eventually } from "../support/outbox.ts";
import { queryOnce } from "../support/postgres.ts";
import { folderWith } from "../support/stores.ts";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** For `rejects.toEqual(…)`. */
export function refusal(code: string, message: string | RegExp = "") {
  const text = typeof message === "string" ? expect.stringContaining(message) : expect.stringMatching(message);
  return expect.objectContaining({ code, message: text });
}

export const range = (length: number) => Array.from({ length }, (_, n) => n);
export const idsOf = (rows) => rows.map(({ id }) => id);

export async function allPages(outbox, name: string, args = {}) {
  const pages = [await outbox.page(name, args)];
  while (pages.at(-1).cursor) pages.push(await outbox.page(name, args, pages.at(-1).cursor));
  return pages.map(({ result }) => result);
}

/** A pg client that is closed when the test ends. */
export async function clientOf(dsn: string) {
  const client = new pg.Client(dsn).on("error", () => {});
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

/** Resolves once so many of a PostgreSQL database's transactions wait for a lock. */
export function blocked(dsn: string, count = 1) {
  const sql = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
  return eventually(async () => (await queryOnce(dsn, sql)).length >= count);
}

/** Runs a module, in which "memql-outbound" is the source, in a process of its own. */
export async function runModule(code: string, { cwd = folderWith(), env = {}, shell = "true" } = {}) {
  const resolved = (name: string) =>
    name === "memql-outbound" ? new URL("../../outbound/index.ts", import.meta.url).href : import.meta.resolve(name);
  const text = code.replace(/ from "(memql-outbound|better-sqlite3|pg)"/g, (_, name) => ` from "${resolved(name)}"`);
  const file = join(folderWith({ "main.mjs": text }), "main.mjs");
  const command = [process.execPath, file];
  const child = spawn("sh", ["-c", `${shell} && exec "$@"`, "sh", ...command], {
    cwd,
    env: { ...process.env, ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [[status], out, err] = await Promise.all([once(child, "exit"), child.stdout.toArray(), child.stderr.toArray()]);
  return { status, stdout: Buffer.concat(out).toString(), stderr: Buffer.concat(err).toString() };
}

export const BANK = `
concept account { balance int! @minimum(0) }
mutation account setBalance { args { id string!, balance int! } insert { accept { id, balance } } }
query account accountById { args { id string! } filter row => row.id == args.id }
query account accounts { sort "row.id" }
query account accountCount { count }
query account lastAccount { sort "row.balance", "desc" paginate 1 }
logic deposit {
  args { id string!, amount int! }
  found := accountById(id: args.id)
  return setBalance(id: args.id, balance: (found.first().balance ?? 0) + args.amount)
}
logic transfer {
  args { from string!, to string!, amount int! }
  deposit(id: args.to, amount: args.amount)
  deposit(id: args.from, amount: 0 - args.amount)
}`;

export async function balances(outbox) {
  return Object.fromEntries((await outbox.call("accounts")).map(({ id, balance }) => [id, balance]));
}
