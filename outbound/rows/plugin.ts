/** What the outbound rows add to the engine: migrations, hooks and the calls that are written in TypeScript. */
import { MemqlError, type ValueMap } from "../../dsl/index.ts";
import type { Context, Native } from "../../engine/calls/context.ts";
import type { Plugin } from "../../engine/engine.ts";
import { chainCell } from "../../engine/events/emit.ts";
import { type Op, select } from "../../engine/op.ts";
import { isCompleted, type Resolution } from "../states.ts";
import { act, lockRows, noSuchRow } from "./actions.ts";
import { applyChanges } from "./changes.ts";
import { saveConnection } from "./connections.ts";
import { createEnqueue } from "./enqueue.ts";
import { requestHooks } from "./hooks.ts";
import { ATTEMPT_CONCEPT, type Platform, REQUEST_CONCEPT, REQUESTS } from "./platform.ts";
import { SIGNATURES } from "./signatures.ts";
import type { State } from "./state.ts";
import { type Action, afterAction, GIVEN_UP } from "./transitions.ts";

function* lockRow({ tx }: Context, args: ValueMap): Op<State> {
  const id = args.requestId as string;
  const [row] = yield* lockRows(tx, [id]);
  if (!row) throw noSuchRow(id);
  return row;
}

function* actOn(platform: Platform, { tx, chain }: Context, row: State, action: Action, note?: string): Op<ValueMap> {
  const refusal = (yield* act(tx, platform, [row], action, { note, chain })).get(row.id);
  if (refusal !== undefined) throw new MemqlError("conflict", refusal);
  return { id: row.id, status: afterAction(row, action, tx.now).status };
}

function* updateStatus(platform: Platform, context: Context, args: ValueMap): Op<ValueMap> {
  const row = yield* lockRow(context, args);
  if (row.status === args.status) return { id: row.id, status: row.status };
  if (args.status === "pending" && context.chain.length > 0) {
    const [stored] = yield* select(`SELECT "lastError" FROM ${REQUESTS} WHERE memql_seq = ?`, [row.seq]);
    if (stored?.[0] === GIVEN_UP) {
      const cause = "it was in doubt and may have arrived, so only an operator may retry it";
      throw new MemqlError("conflict", `an automation cannot requeue row ${row.id}: ${cause}`);
    }
  }
  return yield* actOn(platform, context, row, args.status === "pending" ? "retry" : "cancel");
}

function* resolve(platform: Platform, context: Context, args: ValueMap): Op<ValueMap> {
  const row = yield* lockRow(context, args);
  return yield* actOn(platform, context, row, args.outcome as Resolution, args.note as string | undefined);
}

function whyUnacknowledgeable({ status, queue }: State, expected: unknown): string | undefined {
  if (queue.channel === undefined) return "is a direct row, and only channel rows are acknowledged";
  if (expected && status !== expected) return `is ${status} now, not ${expected}; read it again`;
  return isCompleted(status) ? undefined : `is ${status}; acknowledge it once it is sent, failed or cancelled`;
}

function* acknowledge(platform: Platform, context: Context, args: ValueMap): Op<ValueMap> {
  const { tx, chain } = context;
  const row = yield* lockRow(context, args);
  const problem = whyUnacknowledgeable(row, args.status);
  if (problem !== undefined) throw new MemqlError("conflict", `acknowledgeOutbound: row ${row.id} ${problem}`);
  const [stored] = yield* select(`SELECT "acknowledgedAt" FROM ${REQUESTS} WHERE memql_seq = ?`, [row.seq]);
  if (stored?.[0] === null) {
    yield* applyChanges(tx, platform, [{ row, patch: { acknowledgedAt: tx.now, chain: chainCell(chain) } }]);
  }
  return { id: row.id, status: row.status };
}

function nativesOf(platform: Platform): Native[] {
  const writes = { concept: REQUEST_CONCEPT, rows: 1 };
  return [
    { signature: SIGNATURES.enqueue, writes, run: createEnqueue(platform) },
    { signature: SIGNATURES.updateStatus, writes, run: (context, args) => updateStatus(platform, context, args) },
    { signature: SIGNATURES.acknowledge, writes, run: (context, args) => acknowledge(platform, context, args) },
    { signature: SIGNATURES.resolve, writes, run: (context, args) => resolve(platform, context, args) },
    { signature: SIGNATURES.saveConnection, writes: { rows: 1 }, run: saveConnection },
  ];
}

export function outboundPlugin(node: Omit<Platform, "engine">): Plugin {
  return {
    name: "outbound",
    migrations: (store) => new URL(`${store}/migrations/`, import.meta.url),
    hooks: () => ({ [REQUEST_CONCEPT]: requestHooks, [ATTEMPT_CONCEPT]: { view: true } }),
    natives: (engine) => nativesOf({ ...node, engine }),
  };
}
