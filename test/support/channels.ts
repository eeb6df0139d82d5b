import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { receiving } from "./courier.ts";
import { outboxOn, type Setup } from "./outbox.ts";
import type { Reply, Script } from "./receiver.ts";
import type { TestStore } from "./stores.ts";

/** The files of one of the example packs, for `Setup.packs`. */
export function examplePack(name: string) {
  const folder = join(import.meta.dirname, "../../packs", name);
  return Object.fromEntries(
    readdirSync(folder).map((file) => [`${name}/${file}`, readFileSync(join(folder, file), "utf8")]),
  );
}

/** A declaration with these keys. It is a webhook channel unless they say otherwise. */
export function channelText(name: string, keys: Record<string, unknown>) {
  const lines = Object.entries({ medium: "webhook", ...keys }).map(
    ([key, value]) => `  ${key}: ${JSON.stringify(value)}`,
  );
  return `channel ${name} {\n${lines.join("\n")}\n}\n`;
}

/** An outbox, not yet started, whose channel `invoices` leads to a new receiver. `enqueue` gives the row's id. */
export async function channelOn(store: TestStore, script: Script | Reply, keys = {}, env: Setup["env"] = {}) {
  const receiver = await receiving(script);
  const setup = {
    pack: channelText("invoices", { address: receiver.url, ...keys }),
    env: { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url, ...env },
  };
  const outbox = await outboxOn(store, setup);
  const enqueue = async (idempotencyKey = "A-1", more = {}, node = outbox) => {
    const args = { channel: "invoices", idempotencyKey, body: `{"number":"${idempotencyKey}"}`, ...more };
    return ((await node.call("enqueueOutbound", args)) as { id: string }).id;
  };
  /** Another node on the same database. */
  const peer = (more: Setup["env"] = {}) =>
    outboxOn(store, { ...setup, env: { ...setup.env, ...more }, database: outbox.database });
  return { receiver, outbox, enqueue, peer };
}
