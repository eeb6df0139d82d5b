import type { RowEvent, Value, ValueMap } from "../../dsl/index.ts";
import { type Batch, batched, type Cell, type Op } from "../op.ts";
import type { Column, Dialect } from "../store.ts";
import type { Table } from "../tables/table.ts";
import type { Transaction } from "../transaction.ts";
import type { CompiledAutomation, Payload } from "./automation.ts";
import type { Registration } from "./subscriptions.ts";
import { undeclaredAmong, withUndeclared } from "./undeclared.ts";

export const EVENTS_TOPIC = "events";

const COLUMNS: Column[] = [
  { name: "row_id", type: "text" },
  { name: "subscription", type: "text" },
  { name: "payload", type: "text" },
  { name: "chain", type: "text" },
  { name: "created_at", type: "integer" },
  { name: "due_at", type: "integer" },
];

export interface Change {
  /** As the write left it. */
  row: ValueMap;
  oldStatus?: Value;
  chain: readonly string[];
}

export function chainCell(chain: readonly string[]): string | null {
  return chain.length > 0 ? chain.join(" ") : null;
}

export function chainOf(cell: string | null): string[] {
  return cell === null ? [] : cell.split(" ");
}

/** Stores events in the transaction of the write that raises them. */
export class Events {
  /** This node's automations, by subscription key. */
  readonly automations = new Map<string, CompiledAutomation>();
  readonly #variables: ReadonlyMap<string, string>;
  readonly #insert: Batch<Cell[][], void>;

  constructor(dialect: Dialect, variables: ReadonlyMap<string, string>) {
    this.#variables = variables;
    this.#insert = function* (lists) {
      yield* dialect.insertAll("memql_events", COLUMNS, lists.flat());
      return [];
    };
  }

  get registrations(): Registration[] {
    return [...this.automations.values()].map(({ registration }) => registration);
  }

  *emit(tx: Transaction, table: Table, event: RowEvent, changes: Change[]): Op<void> {
    const events: Cell[][] = [];
    for (const { key, fields, large } of tx.subscribers(table.concept.id, event)) {
      const undeclared = event === "node.updated" ? undeclaredAmong(table, fields) : [];
      const whole = undeclared.length > 0 ? yield* withUndeclared(tx.dialect, table, undeclared, changes) : changes;
      for (const { row, oldStatus, chain } of whole) {
        const payload: Payload = { row, oldStatus, firstVersion: event === "node.created" };
        if (!this.#mayPass(tx, key, payload)) continue;
        if (!large && table.large.length > 0) {
          payload.row = Object.fromEntries(Object.entries(row).filter(([name]) => !table.isLarge(name)));
        }
        events.push([row.id as string, key, JSON.stringify(payload), chainCell(chain), tx.now, tx.now]);
      }
    }
    if (events.length > 0) yield* this.#store(tx, events);
  }

  emitTick(tx: Transaction, key: string): Op<void> {
    return this.#store(tx, [["", key, JSON.stringify({ row: {} }), null, tx.now, tx.now]]);
  }

  #store(tx: Transaction, events: Cell[][]): Op<void> {
    tx.wakes.add(EVENTS_TOPIC);
    return batched(this.#insert, events);
  }

  /** An event that this node's own copy of the filter turns down need not be stored. */
  #mayPass(tx: Transaction, key: string, payload: Payload): boolean {
    try {
      return (
        this.automations.get(key)?.passes(payload, { now: tx.nowText, variables: this.#variables, steps: 0 }) ?? true
      );
    } catch {
      // The run fails in the same way, where the operator sees it, and the write goes through.
      return true;
    }
  }
}
