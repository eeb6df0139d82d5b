import { MemqlError, type ValueMap } from "../../dsl/index.ts";
import type { Context } from "../../engine/calls/context.ts";
import { change, type Op, select } from "../../engine/op.ts";
import type { Transaction } from "../../engine/transaction.ts";
import type { Connection } from "../channels/channel.ts";
import { checkConnection } from "../channels/connection.ts";
import { ALL_QUEUES } from "./queues.ts";

/** By code. With no codes, all of them. */
export function* readConnections({ dialect }: Transaction, codes?: string[]): Op<Map<string, Connection>> {
  if (codes?.length === 0) return new Map();
  const rows = yield* select<[string, string]>(
    `SELECT code, settings FROM memql_outbound_connections ${codes ? `WHERE ${dialect.oneOf("code", "text")}` : "ORDER BY code"}`,
    codes ? [dialect.list(codes)] : [],
  );
  return new Map(rows.map(([code, settings]) => [code, JSON.parse(settings) as Connection]));
}

export function* saveConnection({ tx }: Context, args: ValueMap): Op<ValueMap> {
  const given = Object.entries(args).filter(
    ([key, value]) => value !== null && (value !== "" || /^(code|address)$/.test(key)),
  );
  const saved: ValueMap = { ...Object.fromEntries(given), paused: args.paused ?? false };
  const problem = checkConnection(saved as unknown as Connection);
  if (problem !== undefined) throw new MemqlError("invalidArgument", `saveOutboundConnection: ${problem}`);
  yield* change(
    "INSERT INTO memql_outbound_connections (code, settings) VALUES (?, ?) ON CONFLICT (code) DO UPDATE SET settings = excluded.settings",
    [args.code as string, JSON.stringify(saved)],
  );
  tx.wakes.add(ALL_QUEUES);
  return saved;
}
