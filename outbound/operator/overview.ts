import { countParked } from "../../engine/events/parked.ts";
import { automationOf, countWaiting, readRegistrations } from "../../engine/events/subscriptions.ts";
import { type Op, select } from "../../engine/op.ts";
import { timeText } from "../../engine/tables/columns.ts";
import { minuteOf, readHistory, readTotals } from "../../engine/tallies.ts";
import type { Transaction } from "../../engine/transaction.ts";
import type { Channel, Connection } from "../channels/channel.ts";
import { CREDENTIAL_KEYS, secretAddressName } from "../channels/names.ts";
import { OUTCOME_TALLIES } from "../rows/changes.ts";
import { readConnections } from "../rows/connections.ts";
import { type LiveNode, readLiveNodes } from "../rows/nodes.ts";
import { type Platform, REQUESTS } from "../rows/platform.ts";
import { isCompleted, STATUSES } from "../states.ts";
import { readDestinations } from "./destinations.ts";
import type { Bucket, NodeInfo, Overview, Subscription } from "./operations.ts";

const MOST_BUCKETS = 96;
const BUCKET_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120];
const EVENTS_COUNTED = 10_000;

function credentialsOf(source: Channel | Connection): string[] {
  return [...CREDENTIAL_KEYS.map((key) => source[key]), secretAddressName(source.address ?? "")].flatMap(
    (name) => name ?? [],
  );
}

function describeNode(node: LiveNode, platform: Platform, connections: Connection[]): NodeInfo {
  const { name, agentTag, media, channels } = node;
  const sources = [
    ...(agentTag === undefined ? channels.flatMap((channel) => platform.channels.get(channel) ?? []) : []),
    ...connections.filter((connection) => connection.agentTag === agentTag),
  ];
  const set = new Set(node.credentials);
  const named = sources.flatMap(credentialsOf).sort();
  return {
    name,
    agentTag,
    startedAt: timeText(node.startedAt),
    seenAt: timeText(node.seenAt),
    media,
    channels,
    automations: node.subscriptions.map(automationOf),
    credentials: Object.fromEntries(named.map((credential) => [credential, set.has(credential)])),
  };
}

function* readSubscriptions(nodes: LiveNode[]): Op<Subscription[]> {
  const served = new Set(nodes.flatMap(({ subscriptions }) => subscriptions));
  const subscriptions: Subscription[] = [];
  for (const { key, automation, concept, event } of yield* readRegistrations()) {
    const waiting = yield* countWaiting(key, EVENTS_COUNTED);
    subscriptions.push({ automation, concept, event, served: served.has(key), waiting });
  }
  return subscriptions;
}

export function* readOverview(tx: Transaction, platform: Platform): Op<Overview> {
  const totals = yield* readTotals();
  const oldest: Overview["oldest"] = {};
  for (const status of STATUSES.filter((one) => !isCompleted(one) && totals.get(one))) {
    const [row] = yield* select<[number]>(
      `SELECT "createdAt" FROM ${REQUESTS} WHERE status = ? ORDER BY "createdAt" ${tx.dialect.directions.asc} LIMIT 1`,
      [status],
    );
    if (row) oldest[status] = timeText(row[0]);
  }
  const nodes = yield* readLiveNodes(tx);
  const connections = yield* readConnections(tx);
  return {
    now: tx.nowText,
    counts: Object.fromEntries(STATUSES.map((status) => [status, totals.get(status) ?? 0])) as Overview["counts"],
    oldest,
    ...(yield* readDestinations(tx, connections, nodes)),
    nodes: nodes.map((node) => describeNode(node, platform, [...connections.values()])),
    subscriptions: yield* readSubscriptions(nodes),
    parkedRuns: yield* countParked(),
  };
}

export function* readBuckets(tx: Transaction, minutes: number): Op<Bucket[]> {
  const width = BUCKET_MINUTES.find((size) => minutes / size <= MOST_BUCKETS) ?? minutes;
  const count = Math.ceil(minutes / width);
  const first = (Math.floor(minuteOf(tx.now) / width) - count + 1) * width;
  const buckets = Array.from({ length: count }, (_, index): Bucket => {
    return { start: timeText((first + index * width) * 60_000), sent: 0, retrying: 0, failed: 0, inDoubt: 0 };
  });
  const outcomes = new Map(Object.entries(OUTCOME_TALLIES).map(([outcome, tally]) => [tally, outcome]));
  for (const [tally, minute, amount] of yield* readHistory(first)) {
    const bucket = buckets[Math.floor((minute - first) / width)];
    const outcome = outcomes.get(tally) as keyof typeof OUTCOME_TALLIES | undefined;
    if (bucket && outcome) bucket[outcome] += amount;
  }
  return buckets;
}
