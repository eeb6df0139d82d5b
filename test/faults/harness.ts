/** Three nodes deliver while rows are staged and things break. The seed fixes the choices, though not the timing. */
import { hash } from "node:crypto";
import { setTimeout as pause } from "node:timers/promises";
import type { Outbox } from "../../outbound/index.ts";
import { cliOn } from "../support/cli.ts";
import { eventually, outboxOn } from "../support/outbox.ts";
import { type Fragile, keepLeases, readTables } from "./databases.ts";
import { Fleet } from "./fleet.ts";
import { startRecipient } from "./recipient.ts";
import { packFor, Workload } from "./workload.ts";

export interface Plan {
  seed: string;
  rows: number;
  kills: number;
  freezes: number;
  outages: number;
  /** How long the rows may take to end after the last fault. */
  settleMs: number;
}

const NODES = 3;
const LEASE_MS = 2000;
const ROWS_PER_COMMIT = 50;
const ENV = {
  MEMQL_HTTP_ADDRESS: "off",
  MEMQL_OUTBOUND_CLAIM_TTL_SECONDS: LEASE_MS / 1000,
  MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS: 1,
  MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS: 0.02,
};

function seeded(seed: string) {
  let draws = 0;
  return () => hash("sha256", `${seed} ${draws++}`, "buffer").readUInt32BE() / 2 ** 32;
}

function shuffledFaults({ kills, freezes, outages }: Plan, random: () => number) {
  return Object.entries({ kill: kills, freeze: freezes, outage: outages })
    .flatMap(([fault, count]) => Array.from({ length: count }, () => ({ fault, place: random() })))
    .sort((a, b) => a.place - b.place)
    .map(({ fault }) => fault);
}

/** Each fault strikes partway through its share of the rows, so that there is work in flight. */
async function stageUnderFaults(plan: Plan, workload: Workload, fleet: Fleet, database: Fragile) {
  const random = seeded(`${plan.seed} faults`);
  const faults = shuffledFaults(plan, random);
  const commits = Math.ceil(plan.rows / faults.length / ROWS_PER_COMMIT);
  const pastTheLease = () => pause(LEASE_MS * 1.25);
  const stage = async (count: number) => {
    for (let done = 0; done < count; done++) await workload.stage(ROWS_PER_COMMIT);
  };
  for (const fault of faults) {
    const node = Math.floor(random() * NODES);
    const before = Math.ceil(random() * commits);
    const delayMs = random() * 30;
    // A node that starts during an outage ends with an error, as it should.
    await (fault === "outage" ? fleet.ready() : fleet.running(node));
    await stage(before);
    const strike = async () => {
      await pause(delayMs);
      if (fault === "outage") await database.outage(pastTheLease);
      else await (fault === "kill" ? fleet.kill(node) : fleet.freeze(node, pastTheLease));
    };
    await Promise.all([strike(), stage(commits - before)]);
  }
  await fleet.ready();
}

/** Plays the operator, who asks the recipient about each row that has been in doubt for a while. */
async function resolveDoubts({ operations }: Outbox, taken: Set<string>) {
  const { items } = await operations.list({ status: "inDoubt" }, { limit: 1000 });
  // A row that the recipient has is left to the status query, unless that has given up.
  const lost = items.filter(({ idempotencyKey = "" }) => !taken.has(idempotencyKey));
  const unsettled = items.filter((row) => !lost.includes(row) && row.lastError?.includes("did not settle"));
  const old = lost.filter(({ updatedAt }) => Date.now() - Date.parse(updatedAt) > LEASE_MS);
  await operations.resolve({ ids: old.map(({ id }) => id) }, "notSent");
  await operations.resolve({ ids: unsettled.map(({ id }) => id) }, "sent");
}

async function isQuiet({ operations }: Outbox) {
  const { counts, subscriptions } = await operations.status();
  const unfinished = counts.pending + counts.sending + counts.retrying + counts.inDoubt;
  return unfinished === 0 && subscriptions.every(({ waiting }) => waiting === 0);
}

export async function runWithFaults(database: Fragile, plan: Plan) {
  const { url, arrivals, taken } = await startRecipient(seeded(`${plan.seed} recipient`));
  const setup = { database: database.dsn, pack: packFor(url), env: { ...ENV, MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: url } };
  const outbox = await outboxOn(database.store, setup);
  await keepLeases(database);
  const fleet = new Fleet(await cliOn(database.store, setup), NODES);
  const workload = new Workload(outbox, url, seeded(`${plan.seed} rows`));
  await fleet.ready();
  await stageUnderFaults(plan, workload, fleet, database);

  const settled = await eventually(async () => {
    await pause(100);
    await resolveDoubts(outbox, taken);
    return isQuiet(outbox);
  }, plan.settleMs).catch(() => false);
  const exitCodes = await fleet.stop();
  const { counts } = await outbox.operations.status();
  return { settled, exitCodes, staged: workload.staged, arrivals, counts, ...(await readTables(database)) };
}
