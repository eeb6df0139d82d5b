import { join } from "node:path";
import { receiving } from "../../support/courier.ts";
import { outboxOn, type Setup, webhook } from "../../support/outbox.ts";
import type { Received, Reply, Script } from "../../support/receiver.ts";
import { folderWith, type TestStore } from "../../support/stores.ts";

/** A direct row's id, or a channel row's idempotency key. */
export const nameOf = ({ headers }: Received) => String(headers["idempotency-key"] ?? headers["x-memql-outbound-id"]);

export const numbered = (prefix: string, count: number) => Array.from({ length: count }, (_, n) => `${prefix}${n}`);

export const inMs = (ms: number) => new Date(Date.now() + ms).toISOString();

/** A request that hangs stays open for the whole test. */
export const NO_TIMEOUT = { MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS: 200 };
/** No retry comes due during a test. */
export const NO_RETRY = { MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS: 600 };

/** Answers that wait until the test gives them, first come first. After `open`, all are 200. */
export function gate() {
  const waiting: ((reply: Reply) => void)[] = [];
  let opened = false;
  return {
    waiting,
    script: (() => (opened ? 200 : new Promise((resolve) => waiting.push(resolve)))) as Script,
    answer: (reply: Reply) => waiting.shift()?.(reply),
    open() {
      opened = true;
      for (const resolve of waiting.splice(0)) resolve(200);
    },
  };
}

/** A receiver, and an outbox that may send to it, with the channels `once` and `often`. `extra` is more of the pack. */
export async function sendingTo(store: TestStore, script: Script | Reply, env: Setup["env"] = {}, extra = "") {
  const receiver = await receiving(script);
  const channel = (name, delivery) =>
    `channel ${name} {\n medium: "webhook"\n delivery: "${delivery}"\n address: "${receiver.url}"\n}\n`;
  const setup = {
    database: await store.create(),
    pack: channel("once", "atMostOnce") + channel("often", "atLeastOnce") + extra.replaceAll("URL", receiver.url),
    env: { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url, ...env },
  };
  const differing = (more: Setup = {}) => ({ ...setup, ...more, env: { ...setup.env, ...more.env } });
  const outbox = await outboxOn(store, setup);
  const row = (id: string, more?) => webhook(id, `${receiver.url}/hook`, more);
  return {
    receiver,
    outbox,
    differing,
    operations: outbox.operations,
    show: outbox.operations.show,
    /** Another node on the same database. */
    peer: (more?: Setup) => outboxOn(store, differing(more)),
    arrived: () => receiver.requests.map(nameOf),
    counts: async () => (await outbox.operations.status()).counts,
    stage: (id: string, more?) => outbox.call("stageOutboundRequest", row(id, more)),
    stageAll: (ids: string[], more?) =>
      outbox.callMany(
        "stageOutboundRequest",
        ids.map((id) => row(id, more)),
      ),
    /** Gives the row's id. */
    async enqueue(idempotencyKey: string, more = {}): Promise<string> {
      return (await outbox.call("enqueueOutbound", { channel: "once", idempotencyKey, body: "{}", ...more })).id;
    },
    enqueueAll: (keys: string[], more = {}) =>
      outbox.callMany(
        "enqueueOutbound",
        keys.map((idempotencyKey) => ({ channel: "once", idempotencyKey, body: "{}", ...more })),
      ),
    setStatus: (requestId: string, status: string) => outbox.call("updateOutboundRequestStatus", { requestId, status }),
  };
}

export const outcomesOf = ({ attemptLog }) => attemptLog.map(({ kind, outcome }) => `${kind} ${outcome}`);

/** Ends every lease now. A node that holds one does not notice, just as if it had stalled. */
export function endLeases(store: TestStore, database: string) {
  return store.query(database, "UPDATE memql_guards SET expires_at = 0");
}

/** An environment in which a node's process runs this code first. */
export function preloading(code: string) {
  return { NODE_OPTIONS: `--require ${JSON.stringify(join(folderWith({ "first.cjs": code }), "first.cjs"))}` };
}

/** Part of a pack: `effects` lists each change of an outbound row's status, oldest first. */
export const WATCHER = `
concept effect { what string! }
mutation effect noteEffect {
  args { what string! }
  insert { args.what }
}
query effect effects {
  sort "row.createdAt", "asc"
}
@trigger(event="node.updated", concept="v1:platform:outboundRequest")
automation onStamp {
  args { status string! }
  mutation noteEffect(what: args.status)
}
`;
