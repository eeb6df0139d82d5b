import { type Cell, type Changed, type Op, type Statement, select, send } from "../op.ts";
import { type Column, type Dialect, seqsOf } from "../store.ts";

/** Rows go in this many to a statement, and the rest one by one, so that few statements have to be prepared. */
const CHUNK = 32;

interface Insertion {
  statement: Statement;
  rows: Cell[][];
}

function cast(column: Column, value: string): string {
  return column.type === "bytes" ? `CAST(${value} AS BLOB)` : value;
}

/** Binding is most of an insert's cost, so a column with one value throughout is bound once for a whole chunk. */
function* insertions(table: string, columns: Column[], rows: Cell[][], ending: string): Generator<Insertion> {
  const start = `INSERT INTO ${table} (${columns.map((column) => column.name).join(", ")})`;
  const chunked = rows.length - (rows.length % CHUNK);
  if (chunked > 0) {
    const first = rows[0] as Cell[];
    const varying = [...columns.keys()].filter((at) => at === 0 || rows.some((row) => row[at] !== first[at]));
    const constants = first.filter((_, at) => !varying.includes(at));
    const values = columns.map((column, at) =>
      cast(column, varying.includes(at) ? `column${varying.indexOf(at) + 1}` : "?"),
    );
    const source = Array(CHUNK).fill(`(${varying.map(() => "?").join()})`);
    const sql = `${start} SELECT ${values.join(", ")} FROM (VALUES ${source.join()}) WHERE TRUE ${ending}`;
    for (let from = 0; from < chunked; from += CHUNK) {
      const chunk = rows.slice(from, from + CHUNK);
      const parameters = constants.slice();
      for (const row of chunk) for (const at of varying) parameters.push(row[at] ?? null);
      yield { statement: { kind: "change", sql, parameters }, rows: chunk };
    }
  }
  const sql = `${start} VALUES (${columns.map((column) => cast(column, "?")).join(", ")}) ${ending}`;
  for (const row of rows.slice(chunked)) yield { statement: { kind: "change", sql, parameters: row }, rows: [row] };
}

/** The rows that a statement inserts get consecutive seqs. */
function* insertNew(table: string, columns: Column[], all: Cell[][]): Op<(number | undefined)[]> {
  const seqs: (number | undefined)[] = [];
  for (const { statement, rows } of insertions(table, columns, all, "ON CONFLICT DO NOTHING")) {
    const { changes, lastInsertRowid = 0 } = (yield statement) as Changed;
    const first = lastInsertRowid - changes + 1;
    if (changes === rows.length) for (let seq = first; seq <= lastInsertRowid; seq++) seqs.push(seq);
    else {
      const sql = `SELECT id, memql_seq FROM ${table} WHERE memql_seq >= ?`;
      seqs.push(...seqsOf(rows, changes === 0 ? [] : yield* select<[Cell, number]>(sql, [first])));
    }
  }
  return seqs;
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
    return (yield* select("SELECT 1 FROM sqlite_schema WHERE name = ? COLLATE NOCASE", [name])).length > 0;
  },
  // An INTEGER column keeps fractions as they are.
  *widen() {},
  *lock() {},
  *waitAtMost() {},
  // biome-ignore lint/correctness/useYield: the lock is always free
  *tryLock() {
    return true;
  },

  insertNew,
  *insertAll(table, columns, rows) {
    for (const { statement } of insertions(table, columns, rows, "")) yield statement;
  },
  updateAll,
};
