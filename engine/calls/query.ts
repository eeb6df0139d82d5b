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
import { ALWAYS, type Condition, translateFilter } from "./filter.ts";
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

interface Span {
  after?: Position;
  limit: number;
  locking: string;
}

/** Whether an expression can see a field through `row`. */
export function reads(expression: Expression, row: string, field: string): boolean {
  const named = fieldOf(expression, row);
  if (named !== undefined) return named === field;
  if (expression.kind === "name") return expression.name === row;
  return subexpressions(expression).some((child) => reads(child, row, field));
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
    this.#largeInFilter = table.large.filter(({ field }) => filter && reads(filter.body, filter.parameter, field.name));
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
    const where = this.#where(context, args);
    const collect = (): Op<Stored[]> => this.#matching(context, args, where, { after, limit, locking });
    let rows = yield* collect();
    if (!open || !locking) return rows;
    // An open transaction may insert anything. Rows added while it waited for a lock show only in a new statement.
    for (;;) {
      if (rows.length === 0) yield* tx.dialect.lock(id);
      const before = rows;
      rows = yield* collect();
      if (rows.length === before.length && rows.every(({ seq }, index) => seq === before[index]?.seq)) return rows;
    }
  }

  #where(context: Context, args: ValueMap): Condition {
    return this.#filter?.translate({ slots: [args], run: context }) ?? ALWAYS;
  }

  *#matching(context: Context, args: ValueMap, where: Condition, span: Span): Op<Stored[]> {
    if (where.exact) {
      const rows = yield* this.#keyset.read(where, span.after, span.limit, span.locking);
      spend(context, rows.length * STEPS_PER_ROW);
      return rows;
    }
    const rows: Stored[] = [];
    yield* this.#scan(context, args, where, span, (stored) => rows.push(stored));
    return rows;
  }

  /** Tries the filter in memory on the rows that `where` admits, and gives the number of matches. */
  *#scan(context: Context, args: ValueMap, where: Condition, span: Span, found?: (row: Stored) => void): Op<number> {
    const size = this.#largeInFilter.length > 0 ? LARGE_CHUNK : SCAN_CHUNK;
    let count = 0;
    for (let { after } = span; count < span.limit;) {
      const chunk = yield* this.#keyset.read(where, after, size, span.locking);
      spend(context, chunk.length * STEPS_PER_ROW);
      yield* this.#loadLarge(context, chunk, this.#largeInFilter);
      for (const stored of chunk) {
        if (count === span.limit || !this.#filter?.holds({ slots: [args, stored.row], run: context })) continue;
        count++;
        found?.(stored);
      }
      const last = chunk[size - 1];
      if (!last) break;
      after = this.#keyset.positionOf(last);
    }
    return count;
  }

  *#count(context: Context, args: ValueMap): Op<number> {
    const { id } = this.#query.concept;
    if (context.open || context.effects.writes.has(id)) yield* context.tx.dialect.lock(id);
    const where = this.#where(context, args);
    if (!where.exact) return yield* this.#scan(context, args, where, { limit: Infinity, locking: "" });
    const [row] = yield* select<[number]>(
      `SELECT count(*) FROM ${this.#table.name} WHERE ${where.sql}`,
      where.parameters,
    );
    const count = row?.[0] ?? 0;
    spend(context, count >> 4);
    return count;
  }
}
