import {
  compileCondition,
  type Expression,
  LIMITS,
  MemqlError,
  type Query,
  Scope,
  spend,
  subexpressions,
  type Value,
  type ValueMap,
} from "../../dsl/index.ts";
import { type Op, select } from "../op.ts";
import type { Dialect } from "../store.ts";
import { fieldOf, sortOf } from "../tables/indexes.ts";
import type { LargeColumn, Stored, Table } from "../tables/table.ts";
import type { Context } from "./context.ts";
import { ALWAYS, translateFilter } from "./filter.ts";
import { Keyset, type Position } from "./keyset.ts";
import type { Rows } from "./rows.ts";
import { project } from "./shape.ts";

const DEFAULT_PAGE = 50;
const SCAN_CHUNK = 500;
const STEPS_PER_ROW = 10;
/** Few enough rows that their `@large` fields cannot exhaust memory before the step limit is checked. */
const LARGE_CHUNK = 50;

export interface Page {
  result: Value;
  cursor?: string;
}

/** The `@large` fields that an expression can see through `row`. */
export function largeFieldsIn(expression: Expression, row: string, table: Table): LargeColumn[] {
  const field = fieldOf(expression, row);
  if (field !== undefined) return table.large.filter((column) => column.field.name === field);
  if (expression.kind === "name") return expression.name === row ? table.large : [];
  return [...new Set(subexpressions(expression).flatMap((child) => largeFieldsIn(child, row, table)))];
}

export class CompiledQuery {
  readonly #query: Query;
  readonly #table: Table;
  readonly #lockable: boolean;
  readonly #keyset: Keyset;
  readonly #filter:
    | { translate: ReturnType<typeof translateFilter>; holds: ReturnType<typeof compileCondition> }
    | undefined;
  readonly #largeInFilter: LargeColumn[];
  readonly #largeInResult: LargeColumn[];

  constructor(query: Query, { table, hooks }: Rows, dialect: Dialect) {
    const { filter, shape } = query;
    const scope = new Scope(query.source);
    scope.declare("args");
    if (filter) scope.declare(filter.parameter);
    this.#query = query;
    this.#table = table;
    this.#lockable = !hooks.view;
    this.#keyset = new Keyset(table, sortOf(query), dialect);
    this.#filter = filter && {
      translate: translateFilter(filter.body, filter.parameter, scope, table, dialect),
      holds: compileCondition(filter.body, scope),
    };
    this.#largeInFilter = filter ? largeFieldsIn(filter.body, filter.parameter, table) : [];
    this.#largeInResult = table.large.filter(({ field }) => !shape || shape.some(([first]) => first === field.name));
  }

  /** From a body: the first `paginate` rows, or else all of them. */
  *run(context: Context, args: ValueMap): Op<Value> {
    if (this.#query.count) return yield* this.#count(context, args);
    const room = LIMITS.rowsPerRun - context.rowsRead;
    const rows = yield* this.#read(context, args, undefined, Math.min(this.#query.paginate ?? Infinity, room + 1));
    context.rowsRead += rows.length;
    if (rows.length > room) {
      throw new MemqlError(
        "limitExceeded",
        `${this.#query.name}: this run read more than ${LIMITS.rowsPerRun} rows; narrow the filter, or add paginate`,
      );
    }
    return yield* this.#results(context, rows);
  }

  /** From outside: one page, with a cursor if there is another. */
  *page(context: Context, args: ValueMap, cursor: string | undefined): Op<Page> {
    if (this.#query.count) return { result: yield* this.#count(context, args) };
    const size = this.#query.paginate ?? DEFAULT_PAGE;
    const after = cursor === undefined ? undefined : this.#keyset.parseCursor(cursor);
    const rows = yield* this.#read(context, args, after, size + 1);
    const last = rows.length > size ? rows[size - 1] : undefined;
    const result = yield* this.#results(context, rows.slice(0, size));
    return last ? { result, cursor: this.#keyset.cursorOf(last) } : { result };
  }

  *#results(context: Context, rows: Stored[]): Op<Value> {
    yield* this.#loadLarge(context, rows, this.#largeInResult);
    return rows.map(({ row }) => project(row, this.#query.shape));
  }

  *#loadLarge(context: Context, rows: Stored[], columns: LargeColumn[]): Op<void> {
    for (let start = 0; columns.length > 0 && start < rows.length; start += LARGE_CHUNK) {
      const bytes = yield* this.#table.loadLarge(rows.slice(start, start + LARGE_CHUNK), columns);
      spend(context, bytes >> 5);
    }
  }

  /**
   * Rows that the run may go on to write are locked as they are read. A row that does not exist cannot be, so runs
   * that may insert what they looked for take turns on the concept.
   */
  *#read(context: Context, args: ValueMap, after: Position | undefined, limit: number): Op<Stored[]> {
    const { tx, effects, open } = context;
    const { id } = this.#query.concept;
    if (effects.inserts.has(id)) yield* tx.dialect.lock(id);
    const locking = this.#lockable && (open || effects.writes.has(id)) ? tx.dialect.forUpdate : "";
    const collect = (): Op<Stored[]> => this.#matching(context, args, after, limit, locking);
    const rows = yield* collect();
    if (rows.length > 0 || !open || !locking) return rows;
    yield* tx.dialect.lock(id);
    return yield* collect();
  }

  *#matching(
    context: Context,
    args: ValueMap,
    start: Position | undefined,
    limit: number,
    locking: string,
  ): Op<Stored[]> {
    const where = this.#filter?.translate({ slots: [args], run: context }) ?? ALWAYS;
    if (where.exact) {
      const rows = yield* this.#keyset.read(where, start, limit, locking);
      spend(context, rows.length * STEPS_PER_ROW);
      return rows;
    }
    const matching: Stored[] = [];
    for (let after = start; matching.length < limit; ) {
      const chunk = yield* this.#keyset.read(where, after, SCAN_CHUNK, locking);
      spend(context, chunk.length * STEPS_PER_ROW);
      yield* this.#loadLarge(context, chunk, this.#largeInFilter);
      for (const stored of chunk) {
        if (matching.length < limit && this.#filter?.holds({ slots: [args, stored.row], run: context }))
          matching.push(stored);
      }
      const last = chunk[SCAN_CHUNK - 1];
      if (!last) break;
      after = this.#keyset.positionOf(last);
    }
    return matching;
  }

  *#count(context: Context, args: ValueMap): Op<number> {
    const { id } = this.#query.concept;
    if (context.effects.writes.has(id)) yield* context.tx.dialect.lock(id);
    const where = this.#filter?.translate({ slots: [args], run: context }) ?? ALWAYS;
    if (!where.exact) return (yield* this.#matching(context, args, undefined, Infinity, "")).length;
    const [row] = yield* select<[number]>(
      `SELECT count(*) FROM ${this.#table.name} WHERE ${where.sql}`,
      where.parameters,
    );
    const count = row?.[0] ?? 0;
    spend(context, count >> 4);
    return count;
  }
}
