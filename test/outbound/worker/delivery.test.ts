import { hash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { outboxOn, reached, webhook } from "../../support/outbox.ts";
import { inTurn } from "../../support/receiver.ts";
import { stores } from "../../support/stores.ts";
import { gate, inMs, NO_RETRY, outcomesOf, sendingTo } from "./support.ts";

describe.each(stores)("$name", (store) => {
  test("delivers a row byte for byte, and logs the attempt", async () => {
    const { receiver, outbox, stage } = await sendingTo(store, { body: "thanks" });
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
    const { outbox, stage } = await sendingTo(store, inTurn(503, 200));
    await outbox.start();
    await stage("a");
    const card = await reached(outbox, "a", "sent");
    expect(card.attemptLog.map(({ outcome }) => outcome)).toEqual(["retrying", "sent"]);
    expect(card).not.toHaveProperty("lastError");
  });

  test("a commit on another connection wakes it too", async () => {
    const { outbox, receiver } = await sendingTo(store, 200);
    await outbox.start();
    await outbox.drain();
    const other = await outboxOn(store, { database: outbox.database });
    await other.call("stageOutboundRequest", webhook("a", receiver.url));
    expect((await reached(outbox, "a", "sent")).attempts).toBe(1);
  });

  test("delivers a backlog once each, and rows of one orderKey in order", async () => {
    const { outbox, receiver } = await sendingTo(store, 200);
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

  test("a node claims and stamps nothing of a medium that it has no allowlist for", async () => {
    const { outbox, peer, stage, show, arrived } = await sendingTo(store, 200);
    await stage("hook");
    await stage("mail", { medium: "email", target: "a@example.com" });
    await stage("stale mail", { medium: "email", target: "a@example.com", expiresAt: inMs(-1000) });
    const before = await Promise.all(["hook", "mail", "stale mail"].map(show));
    await (await peer({ env: { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: undefined } })).drain();
    await (await peer({ env: { MEMQL_OUTBOUND_ENABLED: "false" } })).drain();
    expect(await show("hook")).toEqual(before[0]);
    await outbox.drain();
    expect(arrived()).toEqual(["hook"]);
    expect([await show("mail"), await show("stale mail")]).toEqual(before.slice(1));

    const mail = { MEMQL_OUTBOUND_EMAIL_ALLOWLIST: "example.com", MEMQL_EMAIL_TRANSPORT: "log" };
    await (await peer({ env: { ...mail, MEMQL_EMAIL_SENDER: "shop@example.com" } })).drain();
    expect(await show("mail")).toMatchObject({ status: "sent", attempts: 1 });
  });

  test("the body cap counts bytes, and admits a body of exactly that size", async () => {
    const { outbox, stage, enqueue, show, arrived } = await sendingTo(store, 200);
    const full = "é".repeat(131_072);
    await stage("full", { body: full });
    await stage("over", { body: `${full}x` });
    const over = await enqueue("over too", { body: `${full}x` });
    await outbox.drain();
    expect(arrived()).toEqual(["full"]);
    const lastError = expect.stringMatching(/262145 bytes.*MEMQL_OUTBOUND_MAX_PAYLOAD_BYTES/);
    for (const id of ["over", over]) {
      expect(await show(id)).toMatchObject({ status: "failed", errorClass: "policy", attempts: 1, lastError });
    }
  });

  test("rows that cannot be sent fail as policy, and stop no other", async () => {
    const { outbox, receiver, stage, show, arrived } = await sendingTo(store, 200);
    await stage("good");
    const targets = ["nonsense", " ", "http://", "file:///x", receiver.url.replace("//", "//a:b@"), "é".repeat(8000)];
    for (const [n, target] of targets.entries()) await stage(`bad${n}`, { target });
    await outbox.drain();
    expect(arrived()).toEqual(["good"]);
    for (const n of targets.keys()) expect(await show(`bad${n}`)).toMatchObject({ errorClass: "policy" });
  });

  test("an answer with NUL, broken UTF-8 or emoji across the cut is stamped after one request", async () => {
    const answers = [Buffer.from([0, 0xff, 0xc3, 0x1b]), `x${"😀".repeat(70_000)}`];
    const { outbox, enqueueAll, counts, receiver } = await sendingTo(
      store,
      inTurn(...answers.map((body) => ({ body }))),
    );
    await enqueueAll(["a", "b"]);
    await outbox.drain();
    expect(await counts()).toMatchObject({ sent: 2 });
    expect(receiver.requests).toHaveLength(2);
  });

  test("a re-stage while sending, or after sent, sends nothing more, and the log has the hash of what went", async () => {
    const answers = gate();
    const { outbox, receiver, stage, show } = await sendingTo(store, answers.script);
    await stage("a", { body: "first", dedupeKey: "key", requestedBy: "me" });
    await outbox.start();
    await receiver.waitFor(1);
    expect(await stage("a", { body: "second" })).toEqual({ id: "a", status: "sending" });
    answers.open();
    await reached(outbox, "a", "sent");
    expect(await stage("a", { body: "third" })).toEqual({ id: "a", status: "sent" });
    await outbox.drain();
    expect(receiver.requests.map(({ body }) => String(body))).toEqual(["first"]);
    const card = await show("a");
    expect(card).toMatchObject({ body: "third", attempts: 1, requestedBy: "me" });
    expect(card).not.toHaveProperty("dedupeKey");
    expect(card.attemptLog).toMatchObject([{ bodySha256: hash("sha256", "first") }]);
  });

  test("a re-stage of a retrying row changes what goes, and not when", async () => {
    const { outbox, receiver, stage, show, setStatus } = await sendingTo(store, inTurn(503, 200), NO_RETRY);
    await stage("a");
    await outbox.drain();
    const { nextAttemptAt } = await show("a");
    await stage("a", { body: "new", target: `${receiver.url}/new` });
    await outbox.drain();
    expect(await show("a")).toMatchObject({ status: "retrying", attempts: 1, nextAttemptAt });
    await setStatus("a", "pending");
    await outbox.drain();
    expect(receiver.requests[1]).toMatchObject({ url: "/new", body: Buffer.from("new") });
    expect(outcomesOf(await show("a"))).toEqual(["attempt retrying", "operator pending", "attempt sent"]);
  });
});
