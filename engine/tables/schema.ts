/** Brings a concept's table in line with its declaration. Nothing that holds data is ever dropped. */
import { type Field, type FieldType, locate, MemqlError } from "../../dsl/index.ts";
import { change, type Op, type Parameter, select } from "../op.ts";
import type { Dialect } from "../store.ts";
import { columnName, columnOf, digest, quote, sideTableName, tableName } from "./columns.ts";
import type { Index } from "./indexes.ts";
import type { Table } from "./table.ts";

type StoredField = Pick<Field, "name" | "type" | "large">;

/** What the database remembers of a concept. */
export interface Layout {
  /** Every field that any release has declared. */
  fields: StoredField[];
  indexes: Index[];
  /** The declarations that have fitted the stored rows. A node with one of them is older, and may start. */
  accepted: string[];
}

export interface Wanted {
  table: Table;
  indexes: Index[];
}

function fingerprint({ table, indexes }: Wanted): string {
  const fields = table.concept.fields.map(({ name, type, required, large }) => [name, type, required, large]);
  return digest(JSON.stringify([fields, indexes.map(({ name }) => name)]));
}

export function isCurrent(layout: Layout | undefined, wanted: Wanted): boolean {
  return layout?.accepted.includes(fingerprint(wanted)) ?? false;
}

function typeName(type: FieldType): string {
  if (type.kind === "list") return `[]${typeName(type.item)}`;
  return type.kind === "enum" ? "string" : type.kind;
}

function describe(field: StoredField): string {
  return typeName(field.type) + (field.large ? " @large" : "");
}

/** Whether every value of the first type reads correctly as the second, with no rewriting. */
function widens(from: FieldType, to: FieldType): boolean {
  if (from.kind === "list" && to.kind === "list") return to.item.kind === "any" || widens(from.item, to.item);
  if (to.kind === "any" && (from.kind === "object" || from.kind === "list")) return true;
  return typeName(from) === typeName(to) || (from.kind === "int" && to.kind === "float");
}

class Migration {
  readonly #dialect: Dialect;
  readonly #table: Table;
  readonly layout: Layout;

  constructor(dialect: Dialect, table: Table, layout: Layout) {
    this.#dialect = dialect;
    this.#table = table;
    this.layout = layout;
  }

  #refuse(problem: string): never {
    const { id, source, at } = this.#table.concept;
    throw new MemqlError("incompatibleSchema", `${locate(source, at)}: ${id}: ${problem}. Nothing was changed.`);
  }

  #side(field: StoredField): string {
    return quote(sideTableName(this.#table.concept, field.name));
  }

  #has(field: StoredField): string {
    // PostgreSQL would answer a negated IN by reading the whole list for each row.
    return field.large
      ? `EXISTS (SELECT 1 FROM ${this.#side(field)} AS side WHERE side.memql_seq = ${this.#table.name}.memql_seq)`
      : `${columnName(field.name)} IS NOT NULL`;
  }

  *#count(condition: string, parameters: Parameter[] = []): Op<number> {
    const [row] = yield* select<[number]>(`SELECT count(*) FROM ${this.#table.name} WHERE ${condition}`, parameters);
    return row?.[0] ?? 0;
  }

  *#free(name: string): Op<void> {
    if (yield* this.#dialect.hasTable(name))
      this.#refuse(`a table ${name} already exists; rename the concept or field`);
  }

  *create(): Op<void> {
    const { seq, text, integer } = this.#dialect.types;
    yield* this.#free(tableName(this.#table.concept));
    yield* change(
      `CREATE TABLE ${this.#table.name} (memql_seq ${seq}, id ${text} NOT NULL UNIQUE, "createdAt" ${integer} NOT NULL, "updatedAt" ${integer} NOT NULL)`,
    );
  }

  *#add(field: Field): Op<void> {
    const { types } = this.#dialect;
    if (field.large) {
      yield* this.#free(sideTableName(this.#table.concept, field.name));
      yield* change(
        `CREATE TABLE ${this.#side(field)} (memql_seq ${types.integer} PRIMARY KEY, value ${types.bytes} NOT NULL)`,
      );
    } else {
      yield* change(
        `ALTER TABLE ${this.#table.name} ADD COLUMN ${columnName(field.name)} ${types[columnOf(field).type]}`,
      );
    }
  }

  *#dropEmpty(stored: StoredField): Op<void> {
    for (const index of this.layout.indexes.filter(({ keys }) => keys.some(({ field }) => field === stored.name))) {
      yield* change(`DROP INDEX IF EXISTS ${index.name}`);
      this.layout.indexes = this.layout.indexes.filter((other) => other !== index);
    }
    const table = this.#table.name;
    yield* change(
      stored.large ? `DROP TABLE ${this.#side(stored)}` : `ALTER TABLE ${table} DROP COLUMN ${columnName(stored.name)}`,
    );
  }

  *#retype(stored: StoredField, field: Field): Op<void> {
    // Older declarations would misread what is written from now on.
    this.layout.accepted = [];
    if (stored.name === field.name && !stored.large === !field.large && widens(stored.type, field.type)) {
      if (stored.type.kind === "int") yield* this.#dialect.widen(this.#table.name, columnName(field.name));
      return;
    }
    const holding = yield* this.#count(this.#has(stored));
    if (holding > 0) {
      this.#refuse(
        `field ${stored.name} is stored as ${describe(stored)} in ${holding} rows, and ${field.name} ${describe(field)} would misread them; ` +
          "keep it as it was, add a field with another name, and copy the values over with a mutation",
      );
    }
    yield* this.#dropEmpty(stored);
    yield* this.#add(field);
  }

  *field(field: Field): Op<void> {
    const { name, type, large } = field;
    const stored = this.layout.fields.find((other) => other.name.toLowerCase() === name.toLowerCase());
    if (!stored) yield* this.#add(field);
    else if (stored.name !== name || describe(stored) !== describe(field)) yield* this.#retype(stored, field);
    this.layout.fields = [...this.layout.fields.filter((other) => other !== stored), { name, type, large }];

    const lacking = field.required ? yield* this.#count(`NOT (${this.#has(field)})`) : 0;
    if (lacking > 0) {
      this.#refuse(
        `field ${name} is required, but ${lacking} stored rows have no value for it; declare it without "!", fill those rows with a mutation, then make it required`,
      );
    }
    if (type.kind !== "enum") return;
    const [stray] = yield* select<[string]>(
      `SELECT ${columnName(name)} FROM ${this.#table.name} WHERE ${this.#has(field)} AND NOT (${this.#dialect.oneOf(columnName(name), "text")}) LIMIT 1`,
      [this.#dialect.list(type.values)],
    );
    if (stray) {
      this.#refuse(
        `stored rows have ${name} ${JSON.stringify(stray[0].slice(0, 60))}, which its enum does not list; keep that value until a mutation has moved those rows off it`,
      );
    }
  }

  *index(index: Index): Op<void> {
    if (this.layout.indexes.some(({ name }) => name === index.name)) return;
    const { directions } = this.#dialect;
    const names = index.keys.map(({ field }) => columnName(field));
    const keys = index.keys.map(({ field, direction }) => `${columnName(field)} ${directions[direction]}`);
    if (index.unique) {
      const present = names.map((name) => `${name} IS NOT NULL`).join(" AND ");
      const [twice] = yield* select<[string, string]>(
        `SELECT min(id), max(id) FROM ${this.#table.name} WHERE ${present} GROUP BY ${names.join(", ")} HAVING count(*) > 1 LIMIT 1`,
      );
      if (twice) {
        const fields = index.keys.map(({ field }) => JSON.stringify(field)).join(", ");
        this.#refuse(
          `@unique(${fields}) is broken by the stored rows ${twice.join(" and ")}; change one of them first`,
        );
      }
    } else keys.push(`memql_seq ${directions[index.keys.at(-1)?.direction ?? "asc"]}`);
    const rows = index.partial ? ` WHERE ${names[0]} IS NOT NULL` : "";
    yield* change(
      `CREATE ${index.unique ? "UNIQUE " : ""}INDEX ${index.name} ON ${this.#table.name} (${keys.join(", ")})${rows}`,
    );
    this.layout.indexes.push(index);
  }

  /** A key that the declaration has given up must stop refusing rows. */
  *dropUniqueExcept(wanted: Index[]): Op<void> {
    const given = (index: Index): boolean => index.unique && !wanted.some(({ name }) => name === index.name);
    for (const index of this.layout.indexes.filter(given)) {
      yield* change(`DROP INDEX IF EXISTS ${index.name}`);
      // A declaration that has the key must build it again.
      this.layout.accepted = [];
    }
    this.layout.indexes = this.layout.indexes.filter((index) => !given(index));
  }
}

export function* migrateConcept(dialect: Dialect, wanted: Wanted, stored: Layout | undefined): Op<void> {
  const { table, indexes } = wanted;
  const migration = new Migration(dialect, table, stored ?? { fields: [], indexes: [], accepted: [] });
  if (!stored) yield* migration.create();
  for (const field of table.concept.fields) yield* migration.field(field);
  yield* migration.dropUniqueExcept(indexes);
  for (const index of indexes) yield* migration.index(index);
  migration.layout.accepted.push(fingerprint(wanted));
  yield* change(
    "INSERT INTO memql_concepts (id, layout) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET layout = excluded.layout",
    [table.concept.id, JSON.stringify(migration.layout)],
  );
}

export function* readLayouts(): Op<Map<string, Layout>> {
  const rows = yield* select<[string, string]>("SELECT id, layout FROM memql_concepts");
  return new Map(rows.map(([id, layout]) => [id, JSON.parse(layout) as Layout]));
}
