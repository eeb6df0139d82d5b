/** Retrying, cancelling and resolving rows, for operators and for pack code alike. */
import { MemqlError } from "../../dsl/index.ts";
import { chainCell } from "../../engine/events/emit.ts";
import type { Op } from "../../engine/op.ts";
import { storable } from "../../engine/tables/columns.ts";
import type { Transaction } from "../../engine/transaction.ts";
import { applyChanges, type Change } from "./changes.ts";
import type { Platform } from "./platform.ts";
import { cleared } from "./queues.ts";
import { readStates, type State } from "./state.ts";
import { type Action, afterAction, refusalOf } from "./transitions.ts";

const DESCRIPTIONS: Record<Action, string> = {
  retry: "requeued",
  cancel: "cancelled",
  sent: "resolved as sent",
  notSent: "resolved as not sent, and requeued",
  failed: "resolved as failed",
};

export function noSuchRow(id: string): MemqlError {
  return new MemqlError("notFound", `there is no outbound row with id ${JSON.stringify(id.slice(0, 512))}`);
}

/** No id holds a NUL, and PostgreSQL refuses to look for one. */
export function possibleIds(ids: string[]): string[] {
  return ids.filter((id) => !id.includes("\0"));
}

export function lockRows({ dialect }: Transaction, ids: string[]): Op<State[]> {
  return readStates(`WHERE ${dialect.oneOf("id", "text")} ORDER BY memql_seq ${dialect.forUpdate}`, [
    dialect.list(possibleIds(ids)),
  ]);
}

/** Acts on the locked rows that allow it, and gives the reason for each of the others by id. */
export function* act(
  tx: Transaction,
  platform: Platform,
  rows: State[],
  action: Action,
  { note, chain = [] }: { note?: string; chain?: readonly string[] },
): Op<Map<string, string>> {
  const refusals = new Map<string, string>();
  const changes: Change[] = [];
  const by = chain.length > 0 ? ` by the automation ${chain.at(-1)}` : "";
  const detail = `${DESCRIPTIONS[action]}${by}${note ? `: ${storable(note)}` : ""}`;
  for (const row of rows) {
    const refusal = refusalOf(row, action, tx.now);
    if (refusal !== undefined) {
      refusals.set(row.id, refusal);
      continue;
    }
    const patch = { ...afterAction(row, action, tx.now), chain: chainCell(chain), queue: cleared(row.queue.name) };
    const outcome = patch.status ?? row.status;
    const entry = { number: row.attempts, node: platform.node, startedAt: tx.now, outcome, detail };
    changes.push({ row, patch, entry: { kind: "operator", ...entry } });
  }
  yield* applyChanges(tx, platform, changes);
  return refusals;
}
