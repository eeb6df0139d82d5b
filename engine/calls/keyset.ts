/** Pages that start after a known row, so that they cost the same at any depth and skip or repeat nothing. */
import { compareText, MemqlError } from "../../dsl/index.ts";
import type { Cell, Op, Parameter } from "../op.ts";
import type { Column, Dialect } from "../store.ts";
import { digest } from "../tables/columns.ts";
import type { SortKey } from "../tables/indexes.ts";
import { encode, type Stored, type Table } from "../tables/table.ts";

interface Key extends Column {
  direction: SortKey["direction"];
  nullable: boolean;
}

export interface Where {
  sql: string;
  parameters: Parameter[];
  /** Columns that are NULL in every row that it admits. */
  nulls?: string[];
  /** The same rows as conditions that share none, each of which an index gives in order. */
  parts?: Where[];
}

/** A row's sort values, then its seq. */
export type Position = Cell[];

function compareCells(a: Cell, b: Cell): number {
  if (a === null || b === null) return Number(a !== null) - Number(b !== null);
  return typeof a === "string" ? compareText(a, b as string) : Number(a) - Number(b);
}

export class Keyset {
  readonly #table: Table;
  readonly #sort: SortKey[];
  readonly #keys: Key[];
  readonly #orderBy: string;
  readonly #firstDirection: string;
  readonly #tag: string;

  constructor(table: Table, sort: SortKey[], dialect: Dialect) {
    this.#table = table;
    this.#sort = sort;
    this.#keys = [
      ...sort.flatMap(({ field, direction }) => {
        const column = table.column(field);
        return column ? [{ ...column, direction, nullable: !["id", "createdAt", "updatedAt"].includes(field) }] : [];
      }),
      { name: "memql_seq", type: "integer", direction: sort.at(-1)?.direction ?? "desc", nullable: false },
    ];
    this.#orderBy = this.#keys.map(({ name, direction }) => `${name} ${dialect.directions[direction]}`).join(", ");
    this.#firstDirection = dialect.directions[sort[0]?.direction ?? "desc"];
    this.#tag = digest(JSON.stringify([table.concept.id, sort])).slice(0, 6);
  }

  positionOf({ row, seq }: Stored): Position {
    const columns = this.#sort.flatMap(({ field }) => this.#table.column(field) ?? []);
    return [...columns.map((column) => encode(column, row)), seq];
  }

  cursorOf(stored: Stored): string {
    return Buffer.from(JSON.stringify([this.#tag, ...this.positionOf(stored)])).toString("base64url");
  }

  parseCursor(cursor: string): Position {
    const fits = (cell: unknown, { type, nullable }: Key): boolean => {
      if (cell === null) return nullable;
      if (type === "text") return typeof cell === "string" && !cell.includes("\0");
      if (type === "boolean") return cell === 0 || cell === 1;
      return type === "real" ? typeof cell === "number" : Number.isSafeInteger(cell);
    };
    try {
      const [tag, ...position] = JSON.parse(Buffer.from(cursor, "base64url").toString()) as Cell[];
      if (tag === this.#tag && this.#keys.every((key, index) => fits(position[index], key))) return position;
    } catch {
      // Refused below, like any other text that is no cursor.
    }
    throw new MemqlError("invalidArgument", "the cursor is not from this query; pass the one that its last page gave");
  }

  /**
   * What comes after a position, as ranges in order. Each is equalities and one bound, which an index serves directly;
   * a single condition with ORs would scan every row that ties with the position.
   */
  #rangesAfter(position: Position): Where[] {
    return this.#keys.toReversed().flatMap((key, fromEnd) => {
      const depth = this.#keys.length - 1 - fromEnd;
      const tied = position.slice(0, depth);
      const ties = tied.map((cell, index) => `${this.#keys[index]?.name} ${cell === null ? "IS NULL" : "= ?"}`);
      const range = (bound: string, ...cells: Cell[]): Where => ({
        sql: [...ties, `${key.name} ${bound}`].join(" AND "),
        parameters: [...tied.filter((cell) => cell !== null), ...cells],
      });
      const cell = position[depth] ?? null;
      if (key.direction === "asc") return [cell === null ? range("IS NOT NULL") : range("> ?", cell)];
      return cell === null ? [] : [range("< ?", cell), ...(key.nullable ? [range("IS NULL")] : [])];
    });
  }

  /** Up to `limit` rows in order, without their `@large` fields. `locking` follows the LIMIT. */
  *read(where: Where, after: Position | undefined, limit: number, locking = ""): Op<Stored[]> {
    if (!where.parts) return yield* this.#readInOrder(where, after, limit, locking);
    let rows: Stored[] = [];
    for (const part of where.parts) rows = rows.concat(yield* this.#readInOrder(part, after, limit, locking));
    const placed = rows.map((stored) => ({ stored, position: this.positionOf(stored) }));
    placed.sort((a, b) => this.#compare(a.position, b.position));
    return placed.slice(0, limit).map(({ stored }) => stored);
  }

  #compare(a: Position, b: Position): number {
    const at = a.findIndex((cell, index) => cell !== b[index]);
    return compareCells(a[at] ?? null, b[at] ?? null) * (this.#keys[at]?.direction === "asc" ? 1 : -1);
  }

  *#readInOrder(where: Where, after: Position | undefined, limit: number, locking: string): Op<Stored[]> {
    // PostgreSQL does not see that IS NULL fixes an index's column, and would sort all matches unless told to order by it.
    const fixed = (where.nulls ?? []).filter((name) => this.#keys.every((key) => key.name !== name));
    const orderBy = [...fixed.map((name) => `${name} ${this.#firstDirection}`), this.#orderBy].join(", ");
    let rows: Stored[] = [];
    for (const range of after ? this.#rangesAfter(after) : [{ sql: "TRUE", parameters: [] }]) {
      const found = yield* this.#table.select(
        `WHERE ${where.sql} AND ${range.sql} ORDER BY ${orderBy} LIMIT ? ${locking}`,
        [...where.parameters, ...range.parameters, limit - rows.length],
      );
      rows = rows.concat(found);
      if (rows.length >= limit) break;
    }
    return rows;
  }
}
