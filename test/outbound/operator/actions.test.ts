import { describe, expect, test } from "vitest";
import { REQUESTS } from "../../../outbound/rows/platform.ts";
import { eventually, reached } from "../../support/outbox.ts";
import { stores } from "../../support/stores.ts";
import { inMs, NO_RETRY, nameOf, numbered, sendingTo } from "../worker/support.ts";

const DAY = 86_400_000;
/** A row's name starts with the answer that it gets. */
const byName = (request) => Number.parseInt(nameOf(request), 10) || "reset";

describe.each(stores)("$name", (store) => {
  test("cancel and retry by filter take every match over several batches, and no other row", async () => {
    const { operations, stageAll, enqueueAll, counts, show } = await sendingTo(store, 200);
    await stageAll(numbered("r", 30));
    const [{ id }] = await enqueueAll(numbered("k", 1100));
    const progress = [];
    const result = await operations.cancel({ filter: { channel: "once" } }, { onProgress: (n) => progress.push(n) });
    expect(result).toEqual({ changed: 1100, refused: 0, reasons: [] });
    expect(progress).toEqual([500, 1000, 1100]);
    expect(await counts()).toMatchObject({ cancelled: 1100, pending: 30 });
    expect(await operations.retry({ filter: { status: "cancelled" } }, { note: "by mistake" })).toMatchObject({
      changed: 1100,
      refused: 0,
    });
    expect(await counts()).toMatchObject({ cancelled: 0, pending: 1130 });
    expect((await show(id)).attemptLog).toMatchObject([{ detail: "cancelled" }, { detail: "requeued: by mistake" }]);
  });

  test("a bulk retry ends though its rows fail again meanwhile, and tries each once", async () => {
    const { outbox, operations, stageAll, counts, receiver } = await sendingTo(store, 400);
    await stageAll(numbered("r", 1100));
    await outbox.start();
    await outbox.drain();
    expect(await operations.retry({ filter: { errorClass: "rejected" } })).toMatchObject({ changed: 1100 });
    await eventually(async () => (await counts()).failed === 1100);
    expect(receiver.requests).toHaveLength(2200);
  });

  test("a retry by filter passes over a doubt that was resolved as failed, and its id requeues it", async () => {
    const { outbox, operations, enqueue, show } = await sendingTo(store, byName, NO_RETRY);
    const [doubted, rejected] = [await enqueue("lost"), await enqueue("400")];
    await outbox.drain();
    await operations.resolve({ ids: [doubted] }, "failed");
    expect(await operations.retry({ filter: { errorClass: "rejected" } })).toMatchObject({ changed: 1 });
    expect([(await show(doubted)).status, (await show(rejected)).status]).toEqual(["failed", "pending"]);
    expect(await operations.retry({ ids: [doubted] })).toMatchObject({ changed: 1 });
  });

  test("an automation that requeues failed rows cannot requeue a doubt that was resolved as failed", async () => {
    const requeuer = `
      @trigger(event="node.updated", concept="v1:platform:outboundRequest")
      @filter(row => row.status == "failed")
      automation again {
        args { id string! }
        updateOutboundRequestStatus(requestId: args.id, status: "pending")
      }`;
    const { outbox, operations, enqueue, receiver } = await sendingTo(store, byName, {}, requeuer);
    await outbox.start();
    const id = await enqueue("lost");
    await reached(outbox, id, "inDoubt");
    await operations.resolve({ ids: [id] }, "failed");
    const parked = await eventually(async () => (await operations.parkedRuns()).items[0]);
    expect(parked.lastError).toContain("only an operator may retry it");
    expect(receiver.requests).toHaveLength(1);
  });

  test("an action on ids does what it can, and gives the reason for the rest", async () => {
    const { outbox, operations, stageAll } = await sendingTo(store, byName, NO_RETRY);
    await stageAll(["200", "400", "500"]);
    await outbox.drain();
    expect(await operations.retry({ ids: ["200", "400", "400", "500", "none", "\0"] })).toMatchObject({
      changed: 2,
      refused: 3,
      reasons: [
        { id: "200", code: "conflict", message: expect.stringContaining("has been delivered") },
        { id: "none", code: "notFound" },
        { id: "\0", code: "notFound" },
      ],
    });
    expect(await operations.purge(0, { ids: ["\0", "none", "400"] })).toEqual({ purged: 0 });
  });

  test("a selection that is misspelt or blank is refused, since it would mean more rows", async () => {
    const { operations, stage, counts } = await sendingTo(store, 200);
    await stage("a");
    const filters = [{ chanel: "once" }, { channel: "" }, { channel: null }, { status: "Pending" }, { since: "" }];
    for (const selection of [{}, undefined, { ids: "a" }, ...filters.map((filter) => ({ filter }))]) {
      await expect(operations.cancel(selection), JSON.stringify(selection)).rejects.toMatchObject({
        code: "invalidArgument",
      });
    }
    expect(await counts()).toMatchObject({ pending: 1 });
  });

  test("resolve settles only rows in doubt", async () => {
    const { outbox, operations, receiver, enqueue, show, arrived } = await sendingTo(store, byName);
    const [a, b, c, failed] = [await enqueue("a"), await enqueue("b"), await enqueue("c"), await enqueue("400")];
    await outbox.drain();
    receiver.script = 200;
    expect(await operations.resolve({ ids: [a, failed] }, "sent", { note: "by phone" })).toMatchObject({
      changed: 1,
      reasons: [{ id: failed, code: "conflict" }],
    });
    await operations.resolve({ ids: [b] }, "failed");
    await expect(operations.resolve({ ids: [c] }, "retry")).rejects.toMatchObject({ code: "invalidArgument" });
    expect(await operations.resolve({ filter: {} }, "notSent")).toMatchObject({ changed: 1, refused: 0 });
    await outbox.drain();
    expect(arrived().slice(4)).toEqual(["c"]);
    expect((await Promise.all([a, b, c].map(show))).map(({ status }) => status)).toEqual(["sent", "failed", "sent"]);
    expect((await show(a)).attemptLog.at(-1)).toMatchObject({ kind: "operator", detail: "resolved as sent: by phone" });
  });

  test("purge removes completed rows with their bodies and logs, and keeps the unacknowledged", async () => {
    const { outbox, operations, stage, stageAll, enqueue, setStatus, counts } = await sendingTo(
      store,
      byName,
      NO_RETRY,
    );
    await stageAll(["200", "400", "500", "cancelled"]);
    await setStatus("cancelled", "cancelled");
    await stage("waiting", { notBefore: inMs(DAY) });
    const taken = await enqueue("200 taken");
    await enqueue("200 not taken");
    await enqueue("in doubt");
    await outbox.drain();
    await outbox.call("acknowledgeOutbound", { requestId: taken });
    expect(await operations.purge(0)).toEqual({ purged: 4 });
    expect(await counts()).toEqual({
      pending: 1,
      sending: 0,
      retrying: 1,
      inDoubt: 1,
      sent: 1,
      failed: 0,
      cancelled: 0,
    });
    expect(await store.query(outbox.database, "SELECT kind FROM memql_outbound_log")).toHaveLength(3);
    expect(await store.query(outbox.database, `SELECT 1 FROM ${REQUESTS.replace(/"$/, '__body"')}`)).toHaveLength(4);
  });

  test("purge ages a row from its completion", async () => {
    const { outbox, operations, stageAll } = await sendingTo(store, 200);
    await stageAll(["old", "new"]);
    await outbox.drain();
    await store.query(outbox.database, `UPDATE ${REQUESTS} SET "createdAt" = "createdAt" - ${9 * DAY}`);
    await store.query(outbox.database, `UPDATE ${REQUESTS} SET memql_done = memql_done - ${8 * DAY} WHERE id = 'old'`);
    expect(await operations.purge(8.5)).toEqual({ purged: 0 });
    expect(await operations.purge(7)).toEqual({ purged: 1 });
    expect((await operations.list()).items).toMatchObject([{ id: "new" }]);
    await expect(operations.purge(-1)).rejects.toMatchObject({ code: "invalidArgument" });
  });

  test("a purged key that was sent stays taken, and one that failed is free", async () => {
    const { outbox, operations, enqueue, counts, arrived } = await sendingTo(store, byName);
    const [sent, failed] = [await enqueue("200"), await enqueue("400")];
    await outbox.drain();
    for (const requestId of [sent, failed]) await outbox.call("acknowledgeOutbound", { requestId });
    expect(await operations.purge(0)).toEqual({ purged: 2 });
    const again = { channel: "once", idempotencyKey: "200", body: "{}" };
    expect(await outbox.callMany("enqueueOutbound", [again, again])).toEqual(
      Array(2).fill({ id: sent, status: "sent" }),
    );
    await expect(enqueue("200", { body: "other" })).rejects.toMatchObject({ code: "conflict" });
    await enqueue("400", { body: "corrected" });
    await outbox.drain();
    expect(arrived().slice(2)).toEqual(["400"]);
    expect(await counts()).toMatchObject({ pending: 0, sent: 0, failed: 1 });
  });

  test("a sent key that is enqueued again while it is being purged is not sent again", async () => {
    const { outbox, operations, peer, enqueueAll, arrived } = await sendingTo(store, 200);
    const keys = numbered("k", 60);
    const rows = await enqueueAll(keys);
    await outbox.drain();
    await outbox.callMany(
      "acknowledgeOutbound",
      rows.map(({ id }) => ({ requestId: id })),
    );
    const other = await peer();
    for (const [n, idempotencyKey] of keys.entries()) {
      const repeat = other.call("enqueueOutbound", { channel: "once", idempotencyKey, body: "{}" });
      const [answer] = await Promise.all([repeat, operations.purge(0, { ids: [rows[n].id] })]);
      expect(answer).toEqual({ id: rows[n].id, status: "sent" });
    }
    await outbox.drain();
    expect(arrived()).toHaveLength(60);
  });

  test("retention purges by itself on a started node", async () => {
    const env = { ...NO_RETRY, MEMQL_OUTBOUND_RETENTION_DAYS: "0.00001" };
    const { outbox, operations, stageAll, arrived } = await sendingTo(store, byName, env);
    await stageAll(["200", "500"]);
    await outbox.start();
    await reached(outbox, "500", "retrying");
    await eventually(async () => (await operations.list()).items.length === 1);
    expect((await operations.list()).items).toMatchObject([{ id: "500" }]);
    expect(arrived().sort()).toEqual(["200", "500"]);
  });
});
