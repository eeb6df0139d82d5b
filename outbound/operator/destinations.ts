/** Each destination's health, and the rows that wait for something that nobody serves. */
import { type Op, select } from "../../engine/op.ts";
import type { Transaction } from "../../engine/transaction.ts";
import type { Connection } from "../channels/channel.ts";
import { readQueues } from "../rows/due.ts";
import type { LiveNode } from "../rows/nodes.ts";
import { countHeld } from "../rows/order.ts";
import { REQUESTS } from "../rows/platform.ts";
import { connectionOf, parseQueue, type Queue } from "../rows/queues.ts";
import type { DestinationHealth, Unserved } from "./operations.ts";

const SHOWN = 100;
const COUNTED = 1000;
const TROUBLE: Record<DestinationHealth["state"], number> = {
  probing: 3,
  failing: 2,
  unserved: 2,
  paused: 1,
  healthy: 0,
};

function perQueue({ dialect }: Transaction, what: string, rest: string): string {
  return `SELECT ${what} FROM ${REQUESTS} ${dialect.using("memql_outbound_due")}
    WHERE memql_queue = queues.value AND memql_due IS NOT NULL ${rest}`;
}

function* askQueues<Answer>(tx: Transaction, queues: Queue[], subquery: string): Op<Map<string, Answer>> {
  const { dialect } = tx;
  const sql = `SELECT queues.value, (${subquery}) FROM ${dialect.texts("queues")}`;
  return new Map(yield* select<[string, Answer]>(sql, [dialect.list(queues.map(({ name }) => name))]));
}

function gapOf(
  queue: Queue,
  connection: Connection | undefined,
  nodes: LiveNode[],
): Omit<Unserved, "waiting"> | undefined {
  const { medium, channel } = queue;
  const tag = connection?.agentTag;
  const able = nodes.filter(({ agentTag, media }) => agentTag === tag && media.includes(medium));
  if (able.length === 0 && tag !== undefined) {
    const fix = `run "memql-outbound agent --tag ${tag}"${medium === "email" ? " with a mail transport" : ""}`;
    return { kind: "agent", name: tag, message: `no live agent with the tag ${tag} delivers ${medium}; ${fix}` };
  }
  if (able.length === 0) {
    const fix = `run "memql-outbound serve" with MEMQL_OUTBOUND_${medium.toUpperCase()}_ALLOWLIST set`;
    return { kind: "medium", name: medium, message: `no live node delivers ${medium}; ${fix}` };
  }
  if (channel === undefined || able.some(({ channels }) => channels.includes(channel))) return undefined;
  const message = `no live node that delivers ${medium} has the channel ${channel}; start one with the pack that declares it`;
  return { kind: "channel", name: channel, message };
}

function* rank(
  tx: Transaction,
  queues: Queue[],
  connections: Map<string, Connection>,
  nodes: LiveNode[],
): Op<DestinationHealth[]> {
  // A row that has failed is due later than those that have not been tried.
  const errors = yield* askQueues<string | null>(
    tx,
    queues,
    perQueue(tx, '"lastError"', "ORDER BY memql_due DESC LIMIT 1"),
  );
  const inFlight = yield* select<[string, number]>(
    `SELECT memql_destination || '', count(*) FROM ${REQUESTS} WHERE status = 'sending' GROUP BY 1`,
  );
  // A row in doubt may be in no queue, and yet hold back the rows of its order.
  const doubted = yield* select<[string]>(
    `SELECT DISTINCT memql_destination FROM
       (SELECT memql_destination FROM ${REQUESTS} WHERE status = 'inDoubt' LIMIT ${COUNTED}) AS doubted`,
  );
  const all = new Map<string, DestinationHealth>();
  const at = (destination: string): DestinationHealth => {
    const paused = connections.get(connectionOf(destination) ?? "")?.paused;
    const health = all.get(destination) ?? {
      destination,
      waiting: 0,
      inFlight: 0,
      state: paused ? "paused" : "healthy",
    };
    all.set(destination, health);
    return health;
  };
  for (const queue of queues) {
    const health = at(queue.destination);
    health.lastError ??= errors.get(queue.name) ?? undefined;
    if (health.state !== "healthy") continue;
    if (health.lastError !== undefined) health.state = "failing";
    else if (gapOf(queue, connections.get(queue.connection ?? ""), nodes)) health.state = "unserved";
  }
  for (const [destination] of doubted) at(destination);
  for (const [destination, count] of inFlight) at(destination).inFlight = count;
  for (const { destination, probing } of nodes.flatMap(({ lanes }) => lanes)) {
    const health = at(destination);
    if (probing && health.state !== "paused") health.state = "probing";
  }
  return [...all.values()].sort((a, b) => TROUBLE[b.state] - TROUBLE[a.state]).slice(0, SHOWN);
}

export function* readDestinations(
  tx: Transaction,
  connections: Map<string, Connection>,
  nodes: LiveNode[],
): Op<{ destinations: DestinationHealth[]; unserved: Unserved[] }> {
  const heads = (yield* readQueues(tx)).sort((a, b) => a[1] - b[1]);
  const queues = heads.map(([name]) => parseQueue(name));
  const destinations = yield* rank(tx, queues, connections, nodes);
  const shown = new Map(destinations.map((health) => [health.destination, health]));
  const gaps = queues.map((queue) => gapOf(queue, connections.get(queue.connection ?? ""), nodes));
  const counted = new Set([
    ...queues.filter(({ destination }) => shown.has(destination)),
    ...queues.filter((_, index) => gaps[index]).slice(0, SHOWN),
  ]);
  // The bound steps over what PostgreSQL keeps in the index of delivered rows until a vacuum.
  const live = `AND memql_due >= ${heads[0]?.[1] ?? 0} LIMIT ${COUNTED}`;
  const counting = `SELECT count(*) FROM (${perQueue(tx, "1", live)}) AS waiting`;
  const counts = yield* askQueues<number>(tx, [...counted], counting);
  const held = yield* countHeld(tx, [...shown.keys()], COUNTED);
  for (const health of destinations) health.waiting = held.get(health.destination) ?? 0;

  const unserved = new Map<string, Unserved>();
  for (const [index, { name, destination }] of queues.entries()) {
    const waiting = counts.get(name) ?? 1;
    const health = shown.get(destination);
    if (health) health.waiting = Math.min(health.waiting + waiting, COUNTED);
    const gap = gaps[index];
    if (gap) unserved.set(gap.message, { ...gap, waiting: waiting + (unserved.get(gap.message)?.waiting ?? 0) });
  }
  destinations.sort((a, b) => TROUBLE[b.state] - TROUBLE[a.state] || b.waiting - a.waiting);
  return { destinations, unserved: [...unserved.values()] };
}
