/** Every format that has been released must stay readable. `write.ts` adds one. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { receiving } from "../support/courier.ts";
import { outboxOn } from "../support/outbox.ts";
import { stores } from "../support/stores.ts";
import { contentsOf, RECEIVER } from "./contents.ts";

const formats = readdirSync(import.meta.dirname).filter((name) => /^\d+$/.test(name));

describe.each(stores)("$name", (store) => {
  describe.each(formats)("format %s", (format) => {
    async function loaded() {
      const receiver = await receiving(200);
      const folder = join(import.meta.dirname, format);
      const read = (ending) =>
        readFileSync(join(folder, store.name + ending), "utf8").replaceAll(RECEIVER, receiver.url);
      const database = await store.create();
      if (store.name === "sqlite") new Database(database).exec(read(".sql")).close();
      else await store.query(database, read(".sql"));
      const env = { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url, MEMQL_VAR_BOOKS: receiver.url };
      const outbox = await outboxOn(store, { database, packs: join(folder, "packs"), env });
      return { outbox, receiver, written: JSON.parse(read(".json")) };
    }

    test("is read whole", async () => {
      const { outbox, written } = await loaded();
      expect(await contentsOf(outbox)).toMatchObject(written);
      expect(Object.values(written.counts)).not.toContain(0);
    });

    test("goes on delivering, and sends nothing a second time that must go once", async () => {
      const { outbox, receiver } = await loaded();
      const { call, operations } = outbox;
      const enqueue = (idempotencyKey, body = idempotencyKey) =>
        call("enqueueOutbound", { channel: "tax", connection: "office", idempotencyKey, body });
      const bodies = () => receiver.requests.splice(0).map(({ body }) => `${body}`);

      for (const key of ["sent and purged", "sent once"]) {
        expect(await enqueue(key)).toMatchObject({ status: "sent" });
        await expect(enqueue(key, "other")).rejects.toMatchObject({ code: "conflict" });
      }
      await outbox.drain();
      const resumed = bodies();
      expect(resumed.filter((body) => body !== "sending")).toEqual(["retrying", "pending behind it"]);
      expect(resumed).toHaveLength(3);

      await operations.saveConnection({ code: "paused", address: receiver.url });
      await operations.retry({ ids: ["failed"] });
      expect(await operations.retryRuns()).toBe(1);
      await enqueue("new");
      await outbox.drain();
      expect(bodies().sort()).toEqual(["failed", "first 😀\0", "new", "pending once"]);
      expect(await operations.status()).toMatchObject({
        counts: { pending: 0, sending: 0, retrying: 0, inDoubt: 2, sent: 9, failed: 0, cancelled: 1 },
        subscriptions: [{ waiting: 0 }],
      });
      await expect(call("saveInvoice", { id: "c", number: "2", status: "open" })).rejects.toMatchObject({
        code: "conflict",
      });
    });
  });
});
