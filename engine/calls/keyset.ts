/** Pages that start after a known row, so that they cost the same at any depth and skip or repeat nothing. */
import { MemqlError } from "../../dsl/index.ts";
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
}

/** A row's sort values, then its seq. */
export type Position = Cell[];

export class Keyset {
  readonly #table: Table;
  readonly #sort: SortKey[];
  readonly #keys: Key[];
  readonly #orderBy: string;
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
    let rows: Stored[] = [];
    for (const range of after ? this.#rangesAfter(after) : [{ sql: "TRUE", parameters: [] }]) {
      const found = yield* this.#table.select(
        `WHERE ${where.sql} AND ${range.sql} ORDER BY ${this.#orderBy} LIMIT ? ${locking}`,
        [...where.parameters, ...range.parameters, limit - rows.length],
      );
      rows = rows.concat(found);
      if (rows.length >= limit) break;
    }
    return rows;
  }
}
