/** In a rolling deploy, an automation may read fields that the writer's packs do not have. Its events carry them too. */
import type { Op } from "../op.ts";
import type { Dialect } from "../store.ts";
import { readLayouts } from "../tables/schema.ts";
import { Table } from "../tables/table.ts";
import type { Change } from "./emit.ts";

/** `fields` is a subscription's. */
export function undeclaredAmong(table: Table, fields: string): string[] {
  return (JSON.parse(fields) as string[]).filter((name) => !table.column(name) && !table.isLarge(name));
}

export function* withUndeclared(dialect: Dialect, own: Table, names: string[], changes: Change[]): Op<Change[]> {
  const stored = (yield* readLayouts()).get(own.concept.id)?.fields ?? [];
  const fields = stored.filter(({ name }) => names.includes(name)).map((field) => ({ ...field, required: false }));
  const table = new Table({ ...own.concept, fields }, dialect);
  const ids = changes.map(({ row }) => row.id as string);
  const found = yield* table.select(`WHERE ${dialect.oneOf("id", "text")}`, [dialect.list(ids)]);
  yield* table.loadLarge(found);
  const byId = new Map(found.map(({ row }) => [row.id, row]));
  return changes.map((change) => ({ ...change, row: { ...byId.get(change.row.id), ...change.row } }));
}
