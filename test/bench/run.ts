/** `npm run bench -- [section…] [--rounds N] [--only NAME,…] [--scale X]` prints the tables of docs/benchmarks.md. */
import { parseArgs } from "node:util";
import { type Contestant, type Figures, openArena, type Trial } from "./arena.ts";
import { median, shown } from "./figures.ts";
import { OTHER_SECTIONS } from "./others.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: "string", default: "3" },
    only: { type: "string" },
    scale: { type: "string", default: "1" },
  },
});

const SQLITE: Contestant = { label: "memql-outbound, SQLite", contestant: "memql", store: "sqlite" };
const POSTGRES: Contestant = { label: "memql-outbound, PostgreSQL", contestant: "memql", store: "postgres" };
const OURS = [SQLITE, POSTGRES];
const peer = (name: string, store: Contestant["store"]): Contestant => ({ label: name, contestant: name, store });
const PEERS = [
  peer("pg-boss", "postgres"),
  peer("graphile-worker", "postgres"),
  peer("BullMQ", "redis"),
  peer("plainjob", "sqlite"),
];
const LIMIT = peer("undici", "none");

/** These work at a steady rate, which a tenth of the rows shows as well, and still take seconds over it. */
const SLOW = { drain: ["plainjob"], stage64: ["pg-boss", "graphile-worker", "plainjob"] };

const arena = await openArena();
process.on("SIGINT", () => process.exit(130)).on("exit", () => arena.close());

const line = (...cells: string[]) => console.log(`| ${cells.join(" | ")} |`);

/** Every contestant once in each round, so that a slow minute falls on all of them. */
async function race(title: string, trial: Trial, all: Contestant[], rounds = Number(values.rounds)) {
  const wanted = values.only?.toLowerCase().split(",");
  const entrants = all.filter(
    (one) => arena.hosts(one) && (wanted?.some((name) => one.label.toLowerCase().includes(name)) ?? true),
  );
  const runs = new Map(entrants.map((one) => [one, [] as Figures[]]));
  for (let round = 0; round < rounds; round++) {
    for (const one of round % 2 ? entrants.toReversed() : entrants) {
      const share = SLOW[trial.work]?.includes(one.contestant) ? 0.1 : 1;
      runs
        .get(one)
        ?.push(await arena.run(one, { ...trial, rows: Math.ceil(trial.rows * share * Number(values.scale)) }));
    }
  }
  const medians = new Map([...runs].map(([one, figures]) => [one, median(figures.map(({ value }) => value))]));
  const best = (among: Contestant[]) =>
    (trial.work === "latency" ? Math.min : Math.max)(...among.flatMap((one) => medians.get(one) ?? []));
  console.log(`\n### ${title}\n`);
  line("", "median", "range", "peak MB", "CPU µs a row", "÷ best peer", "÷ best peer on its store", "÷ undici");
  line(...Array(8).fill("---"));
  for (const [one, figures] of runs) {
    const each = figures.map(({ value }) => value);
    const ratio = (among: Contestant[]) =>
      OURS.includes(one) && Number.isFinite(best(among)) ? (median(each) / best(among)).toFixed(2) : "";
    const costs = (["megabytes", "cpuMicros"] as const).map((key) =>
      figures[0][key] ? shown(median(figures.map((run) => run[key] ?? 0))) : "",
    );
    const range = `${shown(Math.min(...each))} to ${shown(Math.max(...each))}`;
    line(
      one.label,
      shown(median(each)),
      range,
      ...costs,
      ...[PEERS, PEERS.filter(({ store }) => store === one.store), [LIMIT]].map(ratio),
    );
  }
  for (const [{ label }, [{ reads = {} }]] of runs) {
    for (const [name, ms] of Object.entries(reads)) console.log(`- ${label}: ${name} in ${shown(ms)} ms`);
  }
}

const drain = (rows: number, more?: Partial<Trial>): Trial => ({ work: "drain", rows, ...more });
const SECTIONS: Record<string, () => Promise<unknown>> = {
  drain: () => race("Drain 100,000 webhooks, a second", drain(100_000), [...OURS, ...PEERS, LIMIT]),
  stage1: () => race("Stage from one caller, a second", { work: "stageOne", rows: 3000 }, [...OURS, ...PEERS]),
  stage64: () => race("Stage from 64 callers, a second", { work: "stage64", rows: 100_000 }, [...OURS, ...PEERS]),
  random: () =>
    race("The same with random ids, a second", { work: "stage64", rows: 100_000, variant: "randomIds" }, OURS),
  bulk: () => race("Stage in batches of 1,000, a second", { work: "stageBulk", rows: 100_000 }, [...OURS, ...PEERS]),
  latency: () => race("Idle, from the commit to receipt, p50 ms", { work: "latency", rows: 200 }, [...OURS, ...PEERS]),
  hanging: () => race("Ten healthy rows behind 10,000 for a hanging host, ms", { work: "hanging", rows: 10_000 }, OURS),
  slow: () =>
    race(
      "1,000 destinations at 100 ms, a second (at most 10,240)",
      { work: "slow", rows: 200_000, destinations: 1000 },
      OURS,
    ),
  million: () => race("Drain 1,000,000 webhooks, a second", { work: "backlog", rows: 1_000_000 }, OURS, 1),
  https: () => race("HTTPS, a second", drain(50_000, { variant: "https" }), [...OURS, LIMIT]),
  once: () => race("At most once, a second", drain(10_000, { variant: "atMostOnce" }), OURS),
  ordered: () => race("1,000 ordered keys, a second", drain(50_000, { variant: "ordered" }), OURS),
  large: () => race("256 KB bodies, a second", drain(2000, { bodyBytes: 262_144 }), [...OURS, LIMIT]),
  whole: () =>
    race(
      "Mutation to automation to receipt, a second",
      { work: "wholeWay", rows: 30_000, variant: "automation" },
      OURS,
    ),
  ...OTHER_SECTIONS,
};

for (const name of positionals.length > 0 ? positionals : Object.keys(SECTIONS)) {
  if (!Object.hasOwn(SECTIONS, name))
    throw new Error(`there is no section ${name}; choose from ${Object.keys(SECTIONS).join(", ")}`);
  await SECTIONS[name]();
}
process.exit();
