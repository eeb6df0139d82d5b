import { describe, expect, test } from "vitest";
import { REQUESTS } from "../../../outbound/rows/platform.ts";
import { eventually } from "../../support/outbox.ts";
import { sqlite, stores } from "../../support/stores.ts";
import { gate, inMs, NO_RETRY, nameOf, numbered, sendingTo } from "../worker/support.ts";

/** A row's name starts with the answer that it gets. */
const byName = (request) => ({ status: Number.parseInt(nameOf(request), 10) || 504, body: "an answer" });

describe.each(stores)("$name", (store) => {
  async function withOneOfEach() {
    const setup = await sendingTo(store, byName, NO_RETRY);
    await setup.operations.saveConnection({ code: "acme", address: setup.receiver.url });
    await setup.stageAll(["200", "400", "500"], { dedupeKey: "shared" });
    await setup.stage("mail", { medium: "email", target: "a@example.com" });
    await setup.enqueue("401");
    await setup.enqueue("doubt", { connection: "acme" });
    await setup.outbox.drain();
    return setup;
  }

  test("list filters by each key and by several, newest first, and holds no bodies", async () => {
    const { outbox, operations, receiver } = await withOneOfEach();
    await store.query(outbox.database, `UPDATE ${REQUESTS} SET "createdAt" = 1000 WHERE id = '200'`);
    const names = async (filter) => (await operations.list(filter)).items.map((row) => row.idempotencyKey ?? row.id);
    const cases = [
      [{}, ["doubt", "401", "mail", "500", "400", "200"]],
      [{ status: "failed" }, ["401", "400"]],
      [{ status: "failed", channel: "once" }, ["401"]],
      [{ status: "sent", errorClass: "auth" }, []],
      [{ errorClass: "noResponse" }, ["doubt"]],
      [{ destination: receiver.url, since: inMs(-3_600_000) }, ["500", "400"]],
      [{ destination: "connection:acme" }, ["doubt"]],
      [{ destination: "channel:once" }, ["401"]],
      [{ destination: "mail" }, ["mail"]],
      [{ search: "400" }, ["400"]],
      [{ search: "401" }, ["401"]],
      [{ search: "shared", status: "retrying" }, ["500"]],
      [{ search: "%" }, []],
    ];
    for (const [filter, expected] of cases) expect(await names(filter), JSON.stringify(filter)).toEqual(expected);
    expect(JSON.stringify(await operations.list())).not.toMatch(/"body"|an answer/);
  });

  test("pages hold each row once, though rows share a time, change status and keep coming", async () => {
    const { operations, stageAll, stage, setStatus } = await sendingTo(store, 200);
    const ids = numbered("r", 120);
    await stageAll(ids);
    const seen = [];
    let cursor: string | undefined;
    do {
      const page = await operations.list({}, { cursor, limit: 40 });
      seen.push(...page.items.map(({ id }) => id));
      cursor = page.cursor;
      await stage(`new${seen.length}`);
      await setStatus(ids[seen.length / 4], "cancelled");
    } while (cursor);
    expect(seen).toEqual(ids.toReversed());
    expect((await operations.list()).items).toHaveLength(50);
    for (const page of [{ limit: 0 }, { limit: 1001 }, { cursor: "nonsense" }]) {
      await expect(operations.list({}, page)).rejects.toMatchObject({ code: "invalidArgument" });
    }
  });

  test("a row whose id is also its dedupe key is found once", async () => {
    const { operations, stage } = await sendingTo(store, 200);
    await stage("a", { dedupeKey: "a" });
    expect((await operations.list({ search: "a" })).items).toHaveLength(1);
  });

  test("status counts the rows, and history their outcomes", async () => {
    const { operations, receiver, show } = await withOneOfEach();
    const { counts, oldest, destinations } = await operations.status();
    expect(counts).toEqual({ pending: 1, sending: 0, retrying: 1, inDoubt: 1, sent: 1, failed: 2, cancelled: 0 });
    expect(Object.keys(oldest)).toEqual(["pending", "retrying", "inDoubt"]);
    expect(oldest.pending).toBe((await show("mail")).createdAt);
    const lastError = expect.stringContaining("HTTP 500");
    expect(destinations).toContainEqual({
      destination: receiver.url,
      state: "failing",
      waiting: 1,
      inFlight: 0,
      lastError,
    });
    await operations.purge(0);
    for (const minutes of [60, 7 * 24 * 60]) {
      const buckets = await operations.history(minutes);
      const sum = (outcome) => buckets.reduce((total, bucket) => total + bucket[outcome], 0);
      expect(["sent", "retrying", "failed", "inDoubt"].map(sum)).toEqual([1, 1, 2, 1]);
    }
    await expect(operations.history(0)).rejects.toMatchObject({ code: "invalidArgument" });
  });

  test("status says which media, channels and agents no live node serves", async () => {
    const { outbox, operations, receiver, peer, stageAll, enqueue } = await sendingTo(store, 200);
    const unserved = async () =>
      (await operations.status()).unserved.map(({ kind, name, waiting }) => `${kind} ${name} ${waiting}`).sort();
    await operations.saveConnection({ code: "plant", address: receiver.url, agentTag: "north" });
    await stageAll(["a", "b"], { medium: "email", target: "a@example.com" });
    await enqueue("k");
    await enqueue("inside", { connection: "plant" });
    expect(await unserved()).toEqual(["agent north 1", "medium email 2", "medium webhook 1"]);
    const bare = await peer({ pack: "" });
    await bare.start();
    expect(await unserved()).toEqual(["agent north 1", "channel once 1", "medium email 2"]);
    await bare.close();
    await outbox.start();
    expect(await unserved()).toEqual(["agent north 1", "medium email 2"]);
    expect((await operations.status()).destinations).toContainEqual(
      expect.objectContaining({ destination: "mail", state: "unserved" }),
    );
    expect((await operations.status()).nodes).toMatchObject([{ media: ["webhook"], channels: ["once", "often"] }]);
  });

  test("status shows a paused connection and the attempts in flight", async () => {
    const answers = gate();
    const { outbox, operations, receiver, stageAll, enqueue } = await sendingTo(store, answers.script);
    await operations.saveConnection({ code: "acme", address: receiver.url, paused: true });
    await enqueue("k", { connection: "acme" });
    await stageAll(["a", "b"]);
    await outbox.start();
    await receiver.waitFor(2);
    expect((await operations.status()).destinations).toMatchObject([
      { destination: "connection:acme", state: "paused", waiting: 1 },
      { destination: receiver.url, state: "healthy", inFlight: 2 },
    ]);
    answers.open();
  });

  test("a destination's waiting rows include those that an order key holds", async () => {
    const env = { MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS: 1 };
    const { outbox, operations, enqueueAll } = await sendingTo(store, byName, env);
    await enqueueAll(["doubt", ...numbered("200 ", 5)], { orderKey: "key" });
    await outbox.start();
    await outbox.drain();
    // With no status query to make, the row in doubt leaves its queue.
    await eventually(async () => (await operations.status()).destinations[0].waiting < 6);
    expect((await operations.status()).destinations).toMatchObject([{ destination: "channel:once", waiting: 5 }]);
  });
});

test("a node's heartbeat says which destinations it is probing", async () => {
  const { outbox, operations, stageAll } = await sendingTo(sqlite, 503, NO_RETRY);
  await stageAll(numbered("r", 200));
  await outbox.start();
  await eventually(async () => (await operations.status()).destinations[0].state === "probing");
  expect((await operations.status()).counts.pending).toBeGreaterThan(0);
});
