import { MemqlError, suggest } from "../../dsl/index.ts";
import type { Caller } from "../../engine/caller.ts";
import { discardParked, listParked, retryParked } from "../../engine/events/parked.ts";
import { readRegistrations, unregister } from "../../engine/events/subscriptions.ts";
import type { Op } from "../../engine/op.ts";
import { HISTORY_MINUTES } from "../../engine/tallies.ts";
import type { Transaction } from "../../engine/transaction.ts";
import type { Connection } from "../channels/channel.ts";
import { readConnections } from "../rows/connections.ts";
import { readLiveNodes } from "../rows/nodes.ts";
import type { Platform } from "../rows/platform.ts";
import { RESOLUTIONS } from "../states.ts";
import { actOnAll, purgeAll } from "./bulk.ts";
import { readCard, summaryOf } from "./card.ts";
import { checkFilter, Finder } from "./filter.ts";
import type { Operations } from "./operations.ts";
import { readBuckets, readOverview } from "./overview.ts";

const DEFAULT_PAGE = 50;
const LARGEST_PAGE = 1000;

function whole(name: string, value: number, least: number, most: number): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw new MemqlError("invalidArgument", `${name} must be a whole number from ${least} to ${most}`);
}

function runIds(ids: number[] | undefined): number[] | undefined {
  return ids?.map((id) => whole("a run's id", id, 1, Number.MAX_SAFE_INTEGER));
}

function* removeSubscription(tx: Transaction, automation: string): Op<number> {
  const all = yield* readRegistrations();
  const keys = all.filter((entry) => entry.automation === automation).map(({ key }) => key);
  if (keys.length === 0) {
    const known = all.map((entry) => entry.automation);
    throw new MemqlError(
      "notFound",
      `no automation ${JSON.stringify(automation)} is subscribed${suggest(automation, known)}`,
    );
  }
  const served = new Set((yield* readLiveNodes(tx)).flatMap(({ subscriptions }) => subscriptions));
  const abandoned = keys.filter((key) => !served.has(key));
  if (abandoned.length === 0) {
    throw new MemqlError("conflict", `a live node still runs ${automation}; take it out of that node's packs first`);
  }
  let dropped = 0;
  for (const key of abandoned) dropped += yield* unregister(key);
  return dropped;
}

export function createOperations(platform: Platform, caller: Caller): Operations {
  const { engine } = platform;
  const newestFirst = new Finder(platform, "desc");
  return {
    status: () => engine.read((tx) => readOverview(tx, platform)),
    history: (minutes) => engine.read((tx) => readBuckets(tx, whole("minutes", minutes, 1, HISTORY_MINUTES))),
    async list(filter = {}, { cursor, limit = DEFAULT_PAGE } = {}) {
      const size = whole("limit", limit, 1, LARGEST_PAGE);
      const search = { filter: checkFilter(filter) };
      const after = cursor === undefined ? undefined : newestFirst.keyset.parseCursor(cursor);
      const rows = await engine.read(() => newestFirst.page(search, after, size + 1));
      const items = rows.slice(0, size).map(({ row }) => summaryOf(row));
      const last = rows.length > size ? rows[size - 1] : undefined;
      return last ? { items, cursor: newestFirst.keyset.cursorOf(last) } : { items };
    },
    show: (id) => engine.read(() => readCard(platform, id)),
    retry: (selection, options) => actOnAll(platform, selection, "retry", options),
    cancel: (selection, options) => actOnAll(platform, selection, "cancel", options),
    async resolve(selection, outcome, options) {
      if (RESOLUTIONS.includes(outcome)) return await actOnAll(platform, selection, outcome, options);
      throw new MemqlError("invalidArgument", `the outcome must be one of ${RESOLUTIONS.join(", ")}`);
    },
    async purge(olderThanDays, selection = { filter: {} }, options = {}) {
      let purged = 0;
      for await (purged of purgeAll(platform, olderThanDays, selection)) options.onProgress?.(purged);
      return { purged };
    },
    connections: async () => [...(await engine.read(readConnections)).values()],
    saveConnection: async (connection) =>
      (await caller.call("saveOutboundConnection", connection)).result as unknown as Connection,
    async parkedRuns({ cursor = "0", limit = DEFAULT_PAGE } = {}) {
      const size = whole("limit", limit, 1, LARGEST_PAGE);
      const after = whole("the cursor", Number(cursor), 0, Number.MAX_SAFE_INTEGER);
      const runs = await engine.read(() => listParked(after, size + 1));
      const items = runs.slice(0, size);
      return runs.length > size ? { items, cursor: String(items.at(-1)?.id) } : { items };
    },
    retryRuns: (ids) => engine.write((tx) => retryParked(tx, runIds(ids))),
    discardRuns: (ids) => engine.write((tx) => discardParked(tx, runIds(ids))),
    removeSubscription: (automation) => engine.write((tx) => removeSubscription(tx, automation)),
  };
}
