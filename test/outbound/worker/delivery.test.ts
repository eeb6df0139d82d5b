import { hash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { receiving } from "../../support/courier.ts";
import { eventually, outboxOn, reached, webhook } from "../../support/outbox.ts";
import { inTurn } from "../../support/receiver.ts";
import { stores } from "../../support/stores.ts";

describe.each(stores)("$name", (store) => {
  async function sendingTo(script, env = {}) {
    const receiver = await receiving(script);
    const outbox = await outboxOn(store, { env: { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url, ...env } });
    const stage = (id, more?) => outbox.call("stageOutboundRequest", webhook(id, `${receiver.url}/hook`, more));
    return { receiver, outbox, stage };
  }

  test("delivers a row byte for byte, and logs the attempt", async () => {
    const { receiver, outbox, stage } = await sendingTo({ body: "thanks" });
    const body = '\uFEFF{ "n" : 1234567890123456789, "f": 1.0, "z": "\0" }';
    expect(await stage("a", { body })).toEqual({ id: "a", status: "pending" });
    await outbox.drain();
    expect(receiver.requests.map((request) => request.body)).toEqual([Buffer.from(body)]);
    const card = await outbox.operations.show("a");
    expect(card).toMatchObject({ status: "sent", attempts: 1, body, destination: receiver.url });
    const entry = { kind: "attempt", number: 1, outcome: "sent", bodySha256: hash("sha256", body), excerpt: "thanks" };
    expect(card.attemptLog).toMatchObject([entry]);
    expect(await outbox.call("outboundAttempts", { requestId: "a" })).toMatchObject([entry]);
    expect((await outbox.operations.status()).counts).toMatchObject({ pending: 0, sending: 0, sent: 1 });
  });

  test("a commit wakes a started worker, and a retry fires when it is due", async () => {
    const { outbox, stage } = await sendingTo(inTurn(503, 200));
    await outbox.start();
    await stage("a");
    const card = await reached(outbox, "a", "sent");
    expect(card.attemptLog.map(({ outcome }) => outcome)).toEqual(["retrying", "sent"]);
    expect(card).not.toHaveProperty("lastError");
  });

  test("a commit on another connection wakes it too", async () => {
    const { outbox, receiver } = await sendingTo(200);
    await outbox.start();
    await outbox.drain();
    const other = await outboxOn(store, { database: outbox.database });
    await other.call("stageOutboundRequest", webhook("a", receiver.url));
    expect((await reached(outbox, "a", "sent")).attempts).toBe(1);
  });

  test("a requeue grants a fresh budget and keeps counting", async () => {
    const { outbox, stage } = await sendingTo(500, { MEMQL_OUTBOUND_MAX_ATTEMPTS: 2 });
    await outbox.start();
    await stage("a");
    expect(await reached(outbox, "a", "failed")).toMatchObject({ errorClass: "exhausted", attempts: 2 });
    await outbox.call("updateOutboundRequestStatus", { requestId: "a", status: "pending" });
    await eventually(async () => (await outbox.operations.show("a")).attempts === 4);
    expect(await reached(outbox, "a", "failed")).toMatchObject({ errorClass: "exhausted", attempts: 4 });
  });

  test("delivers a backlog once each, and rows of one orderKey in order", async () => {
    const { outbox, receiver } = await sendingTo(200);
    const ids = Array.from({ length: 3000 }, (_, n) => String(n));
    const keyOf = (id) => (id % 3 === 0 ? `key ${id % 7}` : undefined);
    await outbox.callMany(
      "stageOutboundRequest",
      ids.map((id) => webhook(id, receiver.url, { orderKey: keyOf(id) })),
    );
    await outbox.drain();
    const arrived = receiver.requests.map(({ headers }) => String(headers["x-memql-outbound-id"]));
    expect(arrived.toSorted()).toEqual(ids.toSorted());
    const ofKey = (list) => list.filter((id) => keyOf(id) === "key 3");
    expect(ofKey(arrived)).toEqual(ofKey(ids));
  });
});
