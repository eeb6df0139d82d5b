import { setKey, type ValueMap } from "../../dsl/index.ts";
import type { Events } from "../events/emit.ts";
import type { Cell, Op } from "../op.ts";
import type { Column } from "../store.ts";
import type { Stored, Table } from "../tables/table.ts";
import type { Context } from "./context.ts";

/** How a plugin takes part in the writes to one of its concepts. */
export interface Hooks {
  /** The plugin's migrations provide the table as a view, which only the plugin writes. */
  view?: boolean;
  /** Columns that the plugin's migrations add, and that packs never see. */
  hidden?: Column[];
  /** May refuse what a mutation is about to write. */
  check?(id: string, values: ValueMap): void;
  /** The hidden cells of a new row. */
  derive?(context: Context, row: ValueMap): Cell[];
  /** May still undo the row, by giving false. */
  created?(context: Context, stored: Stored): Op<boolean>;
  merged?(context: Context, stored: Stored, before: ValueMap): Op<void>;
}

const NO_CELLS: Cell[] = [];

/** Writes to a concept, each with its hooks and its event. */
export class Rows {
  readonly table: Table;
  readonly hooks: Hooks;
  readonly #events: Events;

  constructor(table: Table, hooks: Hooks, events: Events) {
    this.table = table;
    this.hooks = hooks;
    this.#events = events;
  }

  /** The new row, or undefined if its id or another unique key is taken. */
  *create(context: Context, id: string, values: ValueMap): Op<ValueMap | undefined> {
    const { tx } = context;
    const row: ValueMap = { id, createdAt: tx.nowText, updatedAt: tx.nowText };
    for (const field in values) if (values[field] !== null) setKey(row, field, values[field]);
    const seq = yield* this.table.insert(row, tx.now, this.hooks.derive?.(context, row) ?? NO_CELLS);
    if (seq === undefined) return undefined;
    if (this.hooks.created && !(yield* this.hooks.created(context, { seq, row }))) {
      yield* this.table.remove([seq]);
      return undefined;
    }
    context.trace?.push({ concept: this.table.concept.id, action: "created", row });
    if (tx.subscribers(this.table.concept.id, "node.created").length > 0) {
      yield* this.#events.emit(tx, this.table, "node.created", [{ row, chain: context.chain }]);
    }
    return row;
  }

  /** `before` is locked and whole. A write that changes nothing is no write. */
  *merge(context: Context, owner: string, before: Stored, changes: ValueMap): Op<ValueMap> {
    if (Object.keys(changes).length === 0) return before.row;
    const { tx } = context;
    const stamped = { ...changes, updatedAt: tx.nowText };
    const row = Object.fromEntries(Object.entries({ ...before.row, ...stamped }).filter(([, value]) => value !== null));
    yield* this.table.refuseDuplicate(owner, row, changes);
    yield* this.table.update(before.seq, stamped);
    if (this.hooks.merged) yield* this.hooks.merged(context, { seq: before.seq, row }, before.row);
    context.trace?.push({ concept: this.table.concept.id, action: "updated", row });
    const written = { row, oldStatus: before.row.status, chain: context.chain };
    yield* this.#events.emit(tx, this.table, "node.updated", [written]);
    return row;
  }
}
