import { onTestFinished, vi } from "vitest";
import { type Outbox, open, type Status } from "../../outbound/index.ts";
import { type OpenOptions, openRuntime } from "../../outbound/runtime.ts";
import { folderWith, type TestStore } from "./stores.ts";

export interface Setup {
  /** An existing database, for a second node. */
  database?: string;
  /** The text of one pack, named `app`. */
  pack?: string;
  /** A folder of packs, or their files by path: `{ "shop/orders.memql": "…" }`. */
  packs?: string | Record<string, string>;
  env?: Record<string, string | number | undefined>;
}

/** Quiet, with retries after a few milliseconds. The poll stays slow, so that a missed wake shows. */
const QUICK = {
  MEMQL_LOG_LEVEL: "silent",
  MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS: "0.005",
  MEMQL_OUTBOUND_POLL_SECONDS: "300",
  MEMQL_OUTBOUND_STARTUP_DELAY_SECONDS: "0",
  MEMQL_HTTP_ADDRESS: "127.0.0.1:0",
};

export async function optionsFor(store: TestStore, { database, pack, packs, env }: Setup = {}) {
  const files = pack === undefined ? packs : { "app/app.memql": pack };
  const texts = Object.entries({ ...QUICK, ...env }).map(([name, value]) => [name, value?.toString()]);
  return {
    database: database ?? (await store.create()),
    packs: typeof files === "string" ? files : folderWith(files),
    env: Object.fromEntries(texts),
  } satisfies OpenOptions;
}

/** An outbox that is closed when the test ends, with the DSN of its database. */
export async function outboxOn(store: TestStore, setup?: Setup) {
  const options = await optionsFor(store, setup);
  const outbox = await open(options);
  onTestFinished(() => outbox.close());
  return { ...outbox, database: options.database };
}

export async function runtimeOn(store: TestStore, setup?: Setup) {
  const runtime = await openRuntime(await optionsFor(store, setup));
  onTestFinished(() => runtime.close());
  return runtime;
}

/** Polls until `check` stops throwing or giving something falsy, and gives its value. */
export function eventually<Result>(check: () => Result | Promise<Result>, timeout = 30_000) {
  const truthy = async () => {
    const value = await check();
    if (!value) throw new Error(`still waiting for ${check}`);
    return value;
  };
  return vi.waitFor(truthy, { timeout, interval: 10 });
}

/** The row's card, once it has this status. */
export function reached({ operations }: Pick<Outbox, "operations">, id: string, status: Status) {
  return eventually(async () => {
    const card = await operations.show(id);
    if (card.status !== status) throw new Error(`row ${id} is ${card.status}, not ${status}: ${card.lastError}`);
    return card;
  });
}

export function webhook(requestId: string, target: string, more: Record<string, unknown> = {}) {
  return { requestId, medium: "webhook", target, body: `{"id":"${requestId}"}`, ...more };
}
