/** Prometheus metrics. Anyone may read them, so every label comes from a fixed list. */
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { Runtime } from "../../runtime.ts";
import { isCompleted, MEDIA, STATUSES } from "../../states.ts";
import type { Overview } from "../operations.ts";
import { probe } from "./probe.ts";

type Sample = [labels: Record<string, string>, value: number];

const ATTEMPT_SECONDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];
const LATENCY_SECONDS = [0.005, 0.025, 0.1, 0.5, 1, 5, 30, 120, 600, 3600, 21_600, 86_400];

const GAUGES: { name: string; help: string; label?: string; read(overview: Overview): Sample[] }[] = [
  {
    name: "rows",
    help: "Rows in the database, by status.",
    label: "status",
    read: ({ counts }) => STATUSES.map((status) => [{ status }, counts[status]]),
  },
  {
    name: "oldest_row_age_seconds",
    help: "Time since the oldest row of an unfinished status was staged; 0 when there is none.",
    label: "status",
    read: ({ now, oldest }) =>
      STATUSES.filter((status) => !isCompleted(status)).map((status) => [
        { status },
        Math.max(0, Date.parse(now) - Date.parse(oldest[status] ?? now)) / 1000,
      ]),
  },
  {
    name: "unserved_rows",
    help: "Rows that wait for a medium, channel or agent that no live node serves.",
    read: ({ unserved }) => [[{}, unserved.reduce((sum, { waiting }) => sum + waiting, 0)]],
  },
  { name: "parked_runs", help: "Automation runs that wait for an operator.", read: (all) => [[{}, all.parkedRuns]] },
  { name: "live_nodes", help: "Nodes and agents with a recent heartbeat.", read: (all) => [[{}, all.nodes.length]] },
];

function measureDatabase(runtime: Runtime, registers: Registry[]): void {
  const overview = probe(() => runtime.operations.status());
  new Gauge({
    name: "memql_outbound_database_up",
    help: "Whether the database answered. While it is 0, the gauges read from it are absent.",
    registers,
    async collect() {
      this.set((await overview()) ? 1 : 0);
    },
  });
  for (const { name, help, label, read } of GAUGES) {
    new Gauge({
      name: `memql_outbound_${name}`,
      help,
      labelNames: label ? [label] : [],
      registers,
      async collect() {
        const current = await overview();
        this.reset();
        // A gauge with no labels reads 0 after a reset, and 0 would look like good news.
        this.remove({});
        for (const [labels, value] of current ? read(current) : []) this.set(labels, value);
      },
    });
  }
}

function measureAttempts(runtime: Runtime, registers: Registry[]): void {
  const attempts = new Counter({
    name: "memql_outbound_attempts_total",
    help: "Attempts stamped by this node, by the status that they gave the row.",
    labelNames: ["medium", "outcome"],
    registers,
  });
  const duration = new Histogram({
    name: "memql_outbound_attempt_duration_seconds",
    help: "How long this node's attempts took.",
    labelNames: ["medium"],
    buckets: ATTEMPT_SECONDS,
    registers,
  });
  const latency = new Histogram({
    name: "memql_outbound_delivery_latency_seconds",
    help: "Time from staging to sent, for rows that this node delivered.",
    labelNames: ["medium"],
    buckets: LATENCY_SECONDS,
    registers,
  });
  // Prometheus sees no increase in a series that is born at 1, so an alert would miss the first failure.
  for (const medium of MEDIA) {
    for (const outcome of ["sent", "retrying", "failed", "inDoubt"]) attempts.inc({ medium, outcome }, 0);
  }
  runtime.onAttempt(({ medium, outcome, durationMs, latencyMs }) => {
    attempts.inc({ medium, outcome });
    duration.observe({ medium }, durationMs / 1000);
    if (latencyMs !== undefined) latency.observe({ medium }, latencyMs / 1000);
  });
}

export function createMetrics(runtime: Runtime): Registry {
  const register = new Registry();
  measureDatabase(runtime, [register]);
  measureAttempts(runtime, [register]);
  collectDefaultMetrics({ register, eventLoopMonitoringPrecision: 100 });
  return register;
}
