import { hash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { REQUESTS } from "../../../outbound/rows/platform.ts";
import { MOST_ASKS } from "../../../outbound/rows/transitions.ts";
import { inTurn } from "../../support/receiver.ts";
import { stores } from "../../support/stores.ts";
import { endLeases, NO_RETRY, numbered, outcomesOf, sendingTo } from "../worker/support.ts";

describe.each(stores)("$name", (store) => {
  test("the same key and content gives the same row; other content is refused and changes nothing", async () => {
    const { outbox, enqueue, show, arrived } = await sendingTo(store, 200);
    const id = await enqueue("k", { body: "one" });
    expect(await enqueue("k", { body: "one", requestedBy: "someone else" })).toBe(id);
    for (const other of [{ body: "one " }, { subject: "s" }, { htmlBody: "<p>" }, { connection: "acme" }]) {
      await expect(enqueue("k", { body: "one", ...other })).rejects.toMatchObject({ code: "conflict" });
    }
    await outbox.drain();
    expect(await enqueue("k", { body: "one" })).toBe(id);
    expect(await enqueue("k", { channel: "often" })).not.toBe(id);
    await outbox.drain();
    expect(await show(id)).toMatchObject({ body: "one", requestHash: hash("sha256", "one"), attempts: 1 });
    expect(arrived()).toEqual(["k", "k"]);
  });

  test("of concurrent callers on three nodes, one content wins each key and is sent once", async () => {
    const { outbox, peer, receiver, arrived, counts } = await sendingTo(store, 200);
    const nodes = [outbox, await peer(), await peer()];
    const keys = numbered("k", 40);
    // Each node goes through the keys in another order, which invites deadlocks.
    const orders = [keys, keys.toReversed(), keys.toSorted()];
    const calls = nodes.flatMap((node, n) =>
      orders[n].flatMap((idempotencyKey) =>
        (n % 2 ? ["x", "y"] : ["y", "x"]).map((body) =>
          node.call("enqueueOutbound", { channel: "once", idempotencyKey, body }).then(
            ({ id }) => ({ idempotencyKey, body, answer: id }),
            ({ code }) => ({ idempotencyKey, body, answer: code }),
          ),
        ),
      ),
    );
    const results = await Promise.all(calls);
    await Promise.all(nodes.map((node) => node.drain()));
    expect(arrived().sort()).toEqual(keys.toSorted());
    expect(await counts()).toMatchObject({ sent: 40, pending: 0 });
    for (const { idempotencyKey, body, answer } of results) {
      const request = receiver.requests[arrived().indexOf(idempotencyKey)];
      expect(answer).toBe(String(request.body) === body ? request.headers["x-memql-outbound-id"] : "conflict");
    }
  });

  test("nothing but a resolution sends a row in doubt again", async () => {
    const { outbox, operations, peer, stage, enqueue, setStatus, show, arrived } = await sendingTo(
      store,
      inTurn("reset", 200),
    );
    const id = await enqueue("k");
    await outbox.drain();
    expect(await enqueue("k")).toBe(id);
    await expect(stage(id)).rejects.toThrow("must not start with");
    for (const status of ["pending", "cancelled"])
      await expect(setStatus(id, status)).rejects.toThrow("may have arrived");
    for (const selection of [{ ids: [id] }, { filter: {} }, { filter: { status: "inDoubt" as const } }]) {
      expect(await operations.cancel(selection)).toMatchObject({ changed: 0 });
      expect(await operations.retry(selection)).toMatchObject({ changed: 0 });
      expect(await operations.purge(0, selection)).toEqual({ purged: 0 });
    }
    await endLeases(store, outbox.database);
    await (await peer()).drain();
    await outbox.drain();
    expect(await show(id)).toMatchObject({ status: "inDoubt", attempts: 1 });
    expect(arrived()).toEqual(["k"]);

    await outbox.call("resolveOutbound", { requestId: id, outcome: "notSent" });
    await outbox.drain();
    expect(outcomesOf(await show(id))).toEqual(["attempt inDoubt", "operator pending", "attempt sent"]);
  });

  test("status queries are bounded even if none of their claimants reports", async () => {
    const asking =
      'channel asking {\n medium: "webhook"\n address: "URL"\n statusPath: "/{idempotencyKey}"\n statusSent: {}\n}';
    const { outbox, receiver, enqueue } = await sendingTo(store, "reset", NO_RETRY, asking);
    await enqueue("k", { channel: "asking" });
    await outbox.drain();
    for (const [asks, requests] of [
      [MOST_ASKS, 1],
      [MOST_ASKS - 1, 2],
    ]) {
      await store.query(outbox.database, `UPDATE ${REQUESTS} SET memql_asks = ${asks}, memql_due = 1`);
      await outbox.drain();
      expect(receiver.requests).toHaveLength(requests);
    }
  });

  test("a completed row is listed until it is acknowledged, and again after any change of status", async () => {
    const { outbox, stage, enqueue, setStatus } = await sendingTo(store, inTurn(400, 200));
    const completed = async () =>
      (await outbox.call("takeCompletedOutbound", { channel: "once" })).map((row) => row.status);
    const acknowledge = (requestId, status?) => outbox.call("acknowledgeOutbound", { requestId, status });
    const id = await enqueue("k");
    await expect(acknowledge(id)).rejects.toThrow("is pending");
    expect(await completed()).toEqual([]);
    await outbox.drain();
    const abandoned = outbox.transaction(async (tx) => {
      await tx.call("acknowledgeOutbound", { requestId: id });
      throw new Error("the job failed");
    });
    await expect(abandoned).rejects.toThrow("the job failed");
    expect(await completed()).toEqual(["failed"]);
    await acknowledge(id, "failed");
    await acknowledge(id, "failed");
    expect(await completed()).toEqual([]);

    await setStatus(id, "pending");
    await outbox.drain();
    await expect(acknowledge(id, "failed")).rejects.toThrow("is sent now");
    expect(await completed()).toEqual(["sent"]);
    await stage("direct");
    await expect(acknowledge("direct")).rejects.toThrow("is a direct row");
  });

  test("autoAcknowledge leaves nothing to take", async () => {
    const channel = 'channel auto {\n medium: "webhook"\n address: "URL"\n autoAcknowledge: true\n}';
    const { outbox, enqueue, show } = await sendingTo(store, 200, {}, channel);
    const id = await enqueue("k", { channel: "auto" });
    await outbox.drain();
    expect(await show(id)).toHaveProperty("acknowledgedAt");
    expect(await outbox.call("takeCompletedOutbound", { channel: "auto" })).toEqual([]);
  });
});
