/** Actions on many rows, in small transactions that leave room for deliveries between them. */
import { setTimeout as pause } from "node:timers/promises";
import { MemqlError } from "../../dsl/index.ts";
import type { Position } from "../../engine/calls/keyset.ts";
import { act, lockRows, noSuchRow } from "../rows/actions.ts";
import type { Platform } from "../rows/platform.ts";
import { PURGEABLE, purgeRows } from "../rows/purge.ts";
import { LONGEST_NOTE } from "../rows/signatures.ts";
import { type Action, GIVEN_UP, statusesFor } from "../rows/transitions.ts";
import { isCompleted, STATUSES } from "../states.ts";
import { checkFilter, Finder, type Search } from "./filter.ts";
import type { ActionOptions, ActionResult, Selection } from "./operations.ts";

const BATCH = 500;
const REASONS_KEPT = 100;
const DAY_MS = 86_400_000;

/** Oldest first, so that requeued rows keep their order. */
async function* batches(
  platform: Platform,
  selection: Selection,
  scope: Omit<Search, "filter">,
): AsyncGenerator<string[]> {
  if (Object(selection).ids !== undefined) {
    const { ids } = selection as { ids: unknown };
    if (!Array.isArray(ids) || ids.some((id) => typeof id !== "string")) {
      throw new MemqlError("invalidArgument", "ids must be a list of strings");
    }
    const distinct = [...new Set<string>(ids)];
    for (let start = 0; start < distinct.length; start += BATCH) yield distinct.slice(start, start + BATCH);
    return;
  }
  const { filter } = Object(selection) as { filter?: unknown };
  if (!filter) throw new MemqlError("invalidArgument", "say which rows are meant, as { ids } or { filter }");
  const search = { ...scope, filter: checkFilter(filter) };
  const finder = new Finder(platform, "asc");
  for (let after: Position | undefined; ;) {
    const from = after;
    const rows = await platform.engine.read(() => finder.page(search, from, BATCH));
    if (rows.length > 0) yield rows.map(({ row }) => row.id as string);
    const last = rows[BATCH - 1];
    if (!last) return;
    after = finder.keyset.positionOf(last);
    // Other processes poll for SQLite's write lock, and must find it free now and then.
    await pause(2);
  }
}

export async function actOnAll(
  platform: Platform,
  selection: Selection,
  action: Action,
  { note, onProgress }: ActionOptions = {},
): Promise<ActionResult> {
  if (note !== undefined && note.length > LONGEST_NOTE) {
    throw new MemqlError("invalidArgument", `the note has ${note.length} characters; keep it to ${LONGEST_NOTE}`);
  }
  const result: ActionResult = { changed: 0, refused: 0, reasons: [] };
  // Rows staged from now on are not what the operator saw, and a doubt that was given up must not go again in a crowd.
  const more = {
    sql: `"createdAt" <= ? AND coalesce("lastError", '') <> ?`,
    parameters: [await platform.engine.now(), GIVEN_UP],
  };
  // Somebody meant a cancelled row not to go, so only its id or a filter on that status brings it back.
  const statuses = statusesFor(action).filter((status) => status !== "cancelled");
  for await (const ids of batches(platform, selection, { statuses, more })) {
    const { found, refusals } = await platform.engine.write(function* (tx) {
      const rows = yield* lockRows(tx, ids);
      return { found: new Set(rows.map(({ id }) => id)), refusals: yield* act(tx, platform, rows, action, { note }) };
    });
    for (const id of ids) {
      const message = found.has(id) ? refusals.get(id) : noSuchRow(id).message;
      if (message === undefined) result.changed++;
      else if (result.refused++ < REASONS_KEPT) {
        result.reasons.push({ id, code: found.has(id) ? "conflict" : "notFound", message });
      }
    }
    onProgress?.(result.changed + result.refused);
  }
  return result;
}

/** Yields the running total after each batch, so that a caller can stop between two. */
export async function* purgeAll(
  platform: Platform,
  olderThanDays: number,
  selection: Selection,
): AsyncGenerator<number> {
  if (!(Number.isFinite(olderThanDays) && olderThanDays >= 0)) {
    throw new MemqlError("invalidArgument", "olderThanDays must be a number of days, 0 or more");
  }
  const cutoff = Math.max(0, Math.floor((await platform.engine.now()) - olderThanDays * DAY_MS));
  const more = { sql: `"createdAt" <= ? AND ${PURGEABLE}`, parameters: [cutoff, cutoff] };
  let purged = 0;
  for await (const ids of batches(platform, selection, { statuses: STATUSES.filter(isCompleted), more })) {
    purged += await platform.engine.write((tx) => purgeRows(tx, platform, ids, cutoff));
    yield purged;
  }
}
