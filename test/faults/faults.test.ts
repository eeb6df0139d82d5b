/** `npm run soak` is the long run. FAULT_SEED chooses other faults. */
import { expect, test } from "vitest";
import { violations } from "./checks.ts";
import { fragileDatabases } from "./databases.ts";
import { type Plan, runWithFaults } from "./harness.ts";

const soak = process.env.MODE === "soak";
const seed = process.env.FAULT_SEED ?? "1";
const plan: Plan = soak
  ? { seed, rows: 100_000, kills: 100, freezes: 20, outages: 5, settleMs: 600_000 }
  : { seed, rows: 2400, kills: 4, freezes: 1, outages: 1, settleMs: 90_000 };

function countBy<Item>(items: Item[], keyOf: (item: Item) => string) {
  const counts: Record<string, number> = {};
  for (const item of items) counts[keyOf(item)] = (counts[keyOf(item)] ?? 0) + 1;
  return counts;
}

type Run = Awaited<ReturnType<typeof runWithFaults>>;

/** The database is gone when a failure is read. */
function storyOf({ rows, log, arrivals }: Run, row: string | undefined) {
  return JSON.stringify([rows, log, arrivals].map((list) => list.filter(({ name }) => name === row)));
}

function figuresOf({ staged, rows, arrivals, log, effects }: Run) {
  const once = new Set(arrivals.filter(({ atMostOnce }) => atMostOnce).map(({ name }) => name));
  return {
    acknowledged: staged.acknowledged.length,
    rolledBack: staged.rolledBack.length,
    rows: countBy(rows, ({ status, errorClass }) => `${status} ${errorClass ?? ""}`.trim()),
    requests: arrivals.length,
    atMostOnceKeys: once.size,
    log: countBy(log, ({ kind, name }) => (kind === "lease" && once.has(name) ? "lease, at most once" : kind)),
    claimsOvertaken: rows.filter(({ claim }) => claim).length,
    effects: effects.length,
  };
}

test.each(fragileDatabases)(
  `$name keeps its promises through ${plan.kills} kills, with seed ${seed}`,
  { timeout: soak ? 3_600_000 : 240_000 },
  async ({ name, create }) => {
    const run = await runWithFaults(await create(), plan);
    if (soak) process.stdout.write(`${name}: ${JSON.stringify({ ...plan, ...figuresOf(run) }, null, 2)}\n`);
    const found = violations(run);
    expect(found, storyOf(run, Object.values(found)[0]?.[0])).toEqual({});
    expect(run).toMatchObject({ settled: true, exitCodes: [0, 0, 0] });
    expect(run.staged.acknowledged.length).toBeGreaterThanOrEqual(plan.rows);
    // Rows that all failed would pass every check.
    expect(run.counts.sent).toBeGreaterThan(plan.rows * 0.9);
  },
);
