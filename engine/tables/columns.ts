import { createHash } from "node:crypto";
import { type Concept, type Field, type FieldType, ROW_FIELDS, type Value } from "../../dsl/index.ts";
import type { Cell } from "../op.ts";
import type { Column, ColumnType } from "../store.ts";

/** PostgreSQL silently cuts longer names. */
const LONGEST_NAME = 63;
/** SQLite keeps the first five for itself, in any letter case, and PostgreSQL the rest. */
const KEPT_NAME = /^(rowid|oid|_rowid_|true|false|tableoid|xmin|xmax|cmin|cmax|ctid)$/i;

export interface FieldColumn extends Column {
  field: Field;
  encode(value: Value): Cell;
  decode(cell: Cell): Value;
}

export const INTRINSIC_FIELDS: Field[] = ROW_FIELDS.map((field) =>
  field.name === "id" ? { ...field, minLength: 1, maxLength: 512 } : field,
);

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}

export function quote(name: string): string {
  return `"${name}"`;
}

/** No field's own name starts with `memql_`, so the prefix makes no clash. */
export function columnName(field: string): string {
  return quote(KEPT_NAME.test(field) ? `memql_field_${field}` : field);
}

function shortened(name: string): string {
  return name.length <= LONGEST_NAME ? name : `${name.slice(0, LONGEST_NAME - 13)}_${digest(name)}`;
}

export function tableName(concept: Concept): string {
  return shortened(`memql_${concept.source.pack}__${concept.name}`);
}

/** A `@large` field has a table of its own, which an update of the other fields does not touch. */
export function sideTableName(concept: Concept, field: string): string {
  return shortened(`${tableName(concept)}__${field}`);
}

export function isScalar(type: FieldType): boolean {
  return type.kind !== "object" && type.kind !== "any" && type.kind !== "list";
}

/** Text that both stores can hold. */
export function storable(text: string): string {
  return text.toWellFormed().replaceAll("\0", "\uFFFD");
}

export function timeText(ms: number): string {
  return new Date(ms).toISOString();
}

type Codec = Pick<FieldColumn, "encode" | "decode"> & { type: ColumnType };

const same = (type: ColumnType): Codec => ({ type, encode: (value) => value as Cell, decode: (cell) => cell as Value });
const JSON_TEXT: Codec = {
  type: "text",
  encode: (value) => JSON.stringify(value),
  decode: (cell) => JSON.parse(cell as string),
};
const CODECS: Record<FieldType["kind"], Codec> = {
  string: same("text"),
  enum: same("text"),
  int: same("integer"),
  float: same("real"),
  bool: { type: "boolean", encode: (value) => (value ? 1 : 0), decode: Boolean },
  datetime: { type: "integer", encode: (value) => Date.parse(value as string), decode: (ms) => timeText(ms as number) },
  object: JSON_TEXT,
  any: JSON_TEXT,
  list: JSON_TEXT,
};

/** `encode` and `decode` take present values only: absent and nil are both NULL. */
export function columnOf(field: Field): FieldColumn {
  const codec = CODECS[field.type.kind];
  const column = { ...codec, field, name: columnName(field.name) };
  return field.large ? { ...column, type: "bytes", decode: (bytes) => codec.decode(String(bytes)) } : column;
}
