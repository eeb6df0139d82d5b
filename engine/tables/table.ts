import { type Concept, getKey, MemqlError, setKey, type Value, type ValueMap } from "../../dsl/index.ts";
import { type Batch, batched, type Cell, change, type Op, type Parameter, select, send } from "../op.ts";
import type { Column, Dialect } from "../store.ts";
import { columnOf, type FieldColumn, INTRINSIC_FIELDS, quote, sideTableName, tableName } from "./columns.ts";

export interface Stored {
  seq: number;
  /** Absent and nil fields are left out. */
  row: ValueMap;
}

interface NewRow {
  row: ValueMap;
  /** `createdAt` and `updatedAt`. */
  now: number;
  hidden: Cell[];
}

export interface LargeColumn extends FieldColumn {
  table: string;
}

const SIDE_COLUMNS: Column[] = [
  { name: "memql_seq", type: "integer" },
  { name: "value", type: "bytes" },
];

/** A concept's rows in the database. It checks nothing and raises no events. */
export class Table {
  readonly concept: Concept;
  /** Quoted. */
  readonly name: string;
  /** `id`, `createdAt`, `updatedAt`, then the declared fields that are not `@large`. */
  readonly columns: FieldColumn[];
  readonly large: LargeColumn[];
  readonly #dialect: Dialect;
  readonly #hidden: Column[];
  readonly #byField: Map<string, FieldColumn>;
  readonly #selection: string;

  constructor(concept: Concept, dialect: Dialect, hidden: Column[] = []) {
    const all = [...INTRINSIC_FIELDS, ...concept.fields].map(columnOf);
    this.concept = concept;
    this.name = quote(tableName(concept));
    this.columns = all.filter(({ field }) => !field.large);
    this.large = all
      .filter(({ field }) => field.large)
      .map((column) => ({ ...column, table: quote(sideTableName(concept, column.field.name)) }));
    this.#dialect = dialect;
    this.#hidden = hidden;
    this.#byField = new Map(this.columns.map((column) => [column.field.name, column]));
    this.#selection = `SELECT ${this.columns.map(({ name }) => name).join(", ")}, memql_seq FROM ${this.name}`;
  }

  /** Undefined for a `@large` field. */
  column(field: string): FieldColumn | undefined {
    return this.#byField.get(field);
  }

  isLarge(name: string): boolean {
    return this.large.some(({ field }) => field.name === name);
  }

  /** The rows that `clauses` picks, without their `@large` fields. */
  *select(clauses: string, parameters: Parameter[]): Op<Stored[]> {
    const found = yield* select(`${this.#selection} ${clauses}`, parameters);
    return found.map((cells) => {
      const row: ValueMap = {};
      this.columns.forEach((column, position) => {
        const cell = cells[position] ?? null;
        if (cell !== null) setKey(row, column.field.name, column.decode(cell));
      });
      return { seq: cells.at(-1) as number, row };
    });
  }

  selectSeqs(seqs: number[]): Op<Stored[]> {
    const dialect = this.#dialect;
    return this.select(`WHERE ${dialect.oneOf("memql_seq", "integer")} ORDER BY memql_seq`, [dialect.list(seqs)]);
  }

  /**
   * Adds `@large` fields to rows that have been read, and gives their size in bytes. As part of the statement that
   * locks a row, PostgreSQL could pair the newest version of the row with an older body.
   */
  *loadLarge(rows: Stored[], columns: LargeColumn[] = this.large): Op<number> {
    if (rows.length === 0 || columns.length === 0) return 0;
    const bySeq = new Map(rows.map(({ seq, row }) => [seq, row]));
    const picked = this.#dialect.oneOf("memql_seq", "integer");
    const seqs = this.#dialect.list([...bySeq.keys()]);
    const found = yield* select<[number, number, Buffer]>(
      columns.map(({ table }, n) => `SELECT ${n}, memql_seq, value FROM ${table} WHERE ${picked}`).join(" UNION ALL "),
      columns.map(() => seqs),
    );
    for (const [n, seq, bytes] of found) {
      const column = columns[n];
      const row = bySeq.get(seq);
      if (column && row) setKey(row, column.field.name, column.decode(bytes));
    }
    return found.reduce((sum, [, , bytes]) => sum + bytes.length, 0);
  }

  /** The whole row, locked until the transaction ends. */
  *lock(id: string): Op<Stored | undefined> {
    const found = yield* this.select(`WHERE id = ? ${this.#dialect.forUpdate}`, [id]);
    yield* this.loadLarge(found);
    return found[0];
  }

  /** The new row's seq, or undefined if its id or another unique key is taken. */
  insert(row: ValueMap, now: number, hidden: Cell[]): Op<number | undefined> {
    return batched(this.#insertBatch, { row, now, hidden });
  }

  readonly #insertBatch: Batch<NewRow, number | undefined> = (rows) => this.#insertFirsts(rows);

  /** A repeated id counts as taken: if a unique key refused its first row, nothing would tell which row went in. */
  *#insertFirsts(rows: NewRow[]): Op<(number | undefined)[]> {
    const ids = new Set<Value>();
    const isFirst = rows.map(({ row }) => ids.size < ids.add(row.id).size);
    if (ids.size === rows.length) return yield* this.#insertAll(rows);
    const seqs = (yield* this.#insertAll(rows.filter((_, index) => isFirst[index]))).values();
    return isFirst.map((first) => (first ? seqs.next().value : undefined));
  }

  *#insertAll(rows: NewRow[]): Op<(number | undefined)[]> {
    // Most optional fields are absent from all rows of a batch, and binding their NULLs would be half of the work.
    const present = new Set<string>();
    for (const { row } of rows) for (const name in row) present.add(name);
    const declared = this.columns.slice(INTRINSIC_FIELDS.length).filter(({ field }) => present.has(field.name));
    const cells = rows.map(({ row, now, hidden }) => {
      const values: Cell[] = [row.id as string, now, now];
      for (const column of declared) values.push(encode(column, row));
      for (const cell of hidden) values.push(cell);
      return values;
    });
    const columns = [...this.columns.slice(0, INTRINSIC_FIELDS.length), ...declared, ...this.#hidden];
    const seqs = yield* this.#dialect.insertNew(this.name, columns, cells);

    for (const column of this.large) {
      if (!present.has(column.field.name)) continue;
      const values: Cell[][] = [];
      rows.forEach(({ row }, index) => {
        const seq = seqs[index];
        const value = encode(column, row);
        if (seq !== undefined && value !== null) values.push([seq, value]);
      });
      if (values.length > 0) yield* this.#dialect.insertAll(column.table, SIDE_COLUMNS, values);
    }
    return seqs;
  }

  /** `changes` holds nil for a field that is cleared. */
  *update(seq: number, changes: ValueMap): Op<void> {
    const columns = this.columns.filter(({ field }) => Object.hasOwn(changes, field.name));
    const assignments = columns.map(({ name }) => `${name} = ?`).join(", ");
    const cells = columns.map((column) => encode(column, changes));
    yield* change(`UPDATE ${this.name} SET ${assignments} WHERE memql_seq = ?`, [...cells, seq]);
    for (const column of this.large) {
      if (Object.hasOwn(changes, column.field.name)) yield* this.replaceLarge(column, [[seq, encode(column, changes)]]);
    }
  }

  *replaceLarge(column: LargeColumn, values: [seq: number, value: Cell][]): Op<void> {
    yield* this.#delete(
      column.table,
      values.map(([seq]) => seq),
    );
    const present = values.filter(([, value]) => value !== null);
    if (present.length > 0) yield* this.#dialect.insertAll(column.table, SIDE_COLUMNS, present);
  }

  *remove(seqs: number[]): Op<void> {
    for (const table of [this.name, ...this.large.map((column) => column.table)]) yield* this.#delete(table, seqs);
  }

  #delete(table: string, seqs: number[]): Op<void> {
    const dialect = this.#dialect;
    return send(`DELETE FROM ${table} WHERE ${dialect.oneOf("memql_seq", "integer")}`, [dialect.list(seqs)]);
  }

  /** Fails if another row has one of the `@unique` keys that `row` has and that include a field of `changes`. */
  *refuseDuplicate(owner: string, row: ValueMap, changes: ValueMap): Op<void> {
    for (const fields of this.concept.unique) {
      if (!fields.some((field) => Object.hasOwn(changes, field))) continue;
      const columns = fields.flatMap((field) => this.column(field) ?? []);
      const [other] = yield* select<[string]>(
        `SELECT id FROM ${this.name} WHERE ${columns.map(({ name }) => `${name} = ?`).join(" AND ")} AND id <> ?`,
        [...columns.map((column) => encode(column, row)), row.id as string],
      );
      if (!other) continue;
      const message = `${owner}: ${this.concept.name} ${other[0]} already has this ${fields.join(" and ")}, which is @unique`;
      throw new MemqlError("conflict", message);
    }
  }
}

export function encode(column: FieldColumn, row: ValueMap): Cell {
  const value = getKey(row, column.field.name);
  return value === undefined || value === null ? null : column.encode(value);
}
