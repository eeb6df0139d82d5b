import { type Cell, type Changed, type Op, select, send } from "../op.ts";
import type { Column, Dialect } from "../store.ts";

function insertion(table: string, columns: Column[]): string {
  const marks = columns.map((column) => (column.type === "bytes" ? "CAST(? AS BLOB)" : "?"));
  return `INSERT INTO ${table} (${columns.map((column) => column.name).join(", ")}) VALUES (${marks.join(", ")})`;
}

function* forEach(sql: string, rows: Cell[][]): Op<void> {
  for (const parameters of rows) yield { kind: "send", sql, parameters };
}

/** Neighbours that get the same values share a statement. */
function* updateAll(table: string, columns: Column[], rows: Cell[][]): Op<void> {
  const update = `UPDATE ${table} SET ${columns.map((column) => `${column.name} = ?`).join(", ")} WHERE memql_seq`;
  const [one, several] = [`${update} = ?`, `${update} IN (SELECT value FROM json_each(?))`];
  const width = columns.length;
  for (let start = 0, end = 0; start < rows.length; start = end) {
    const first = rows[start] as Cell[];
    const seqs: Cell[] = [];
    for (; rows[end]?.every((cell, at) => at === width || cell === first[at]); end++)
      seqs.push(rows[end]?.[width] ?? null);
    yield* seqs.length > 1 ? send(several, first.with(width, JSON.stringify(seqs))) : send(one, first);
  }
}

/** A write transaction has the whole file to itself, so nothing more is ever locked. */
export const sqliteDialect: Dialect = {
  name: "sqlite",
  types: {
    text: "TEXT",
    integer: "INTEGER",
    real: "REAL",
    boolean: "INTEGER",
    bytes: "BLOB",
    seq: "INTEGER PRIMARY KEY",
  },
  now: "CAST(round(unixepoch('subsec') * 1000) AS INTEGER)",
  directions: { asc: "ASC", desc: "DESC" },
  forUpdate: "",
  skipLocked: "",
  using: (index) => `INDEXED BY ${index}`,
  oneOf: (column) => `${column} IN (SELECT value FROM json_each(?))`,
  list: (values) => JSON.stringify(values),
  texts: (alias) => `json_each(?) AS ${alias}`,

  *hasTable(name) {
    return (yield* select("SELECT 1 FROM sqlite_schema WHERE name = ?", [name])).length > 0;
  },
  // An INTEGER column keeps fractions as they are.
  *widen() {},
  *lock() {},
  // biome-ignore lint/correctness/useYield: the lock is always free
  *tryLock() {
    return true;
  },

  *insertNew(table, columns, rows) {
    const sql = `${insertion(table, columns)} ON CONFLICT DO NOTHING`;
    const seqs: (number | undefined)[] = [];
    for (const parameters of rows) {
      const { changes, lastInsertRowid } = (yield { kind: "change", sql, parameters }) as Changed;
      seqs.push(changes === 1 ? lastInsertRowid : undefined);
    }
    return seqs;
  },
  insertAll: (table, columns, rows) => forEach(insertion(table, columns), rows),
  updateAll,
};
