/** Nodes and agents say every few seconds what they serve, so that an operator can see what nobody does. */
import { type Op, select, send } from "../../engine/op.ts";
import type { Transaction } from "../../engine/transaction.ts";
import type { Medium } from "../states.ts";

export const HEARTBEAT_MS = 5000;
const LIVE_MS = 4 * HEARTBEAT_MS;
const FORGOTTEN_MS = 3_600_000;

export interface LaneReport {
  destination: string;
  probing: boolean;
}

export interface Profile {
  agentTag?: string;
  media: Medium[];
  channels: string[];
  /** Subscription keys. */
  subscriptions: string[];
  /** The names of the credentials that are set there. */
  credentials: string[];
  /** The destinations that it has sent to lately. */
  lanes: LaneReport[];
}

export interface LiveNode extends Profile {
  name: string;
  startedAt: number;
  seenAt: number;
}

export function* beat(tx: Transaction, name: string, profile: Profile): Op<void> {
  yield* send(
    `INSERT INTO memql_outbound_nodes (name, started_at, seen_at, profile) VALUES (?, ?, ?, ?)
     ON CONFLICT (name) DO UPDATE SET seen_at = excluded.seen_at, profile = excluded.profile`,
    [name, tx.now, tx.now, JSON.stringify(profile)],
  );
  yield* send(
    `DELETE FROM memql_outbound_nodes WHERE name IN
       (SELECT name FROM memql_outbound_nodes WHERE seen_at < ? ${tx.dialect.skipLocked})`,
    [tx.now - FORGOTTEN_MS],
  );
}

export function leave(name: string): Op<void> {
  return send("DELETE FROM memql_outbound_nodes WHERE name = ?", [name]);
}

export function* readLiveNodes(tx: Transaction): Op<LiveNode[]> {
  const rows = yield* select<[string, number, number, string]>(
    "SELECT name, started_at, seen_at, profile FROM memql_outbound_nodes WHERE seen_at >= ? ORDER BY name",
    [tx.now - LIVE_MS],
  );
  return rows.map(([name, startedAt, seenAt, profile]) => ({
    ...(JSON.parse(profile) as Profile),
    name,
    startedAt,
    seenAt,
  }));
}
