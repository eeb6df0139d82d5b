import { hash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { channelOn } from "../../support/channels.ts";
import { outboxOn, reached, webhook } from "../../support/outbox.ts";
import { inTurn } from "../../support/receiver.ts";
import { folderWith, stores } from "../../support/stores.ts";
import { isSignedWith, newSigningKey } from "../../support/tax-authority.ts";

const SIGNED = { signing: "standardWebhooks", signingCredential: "KEYS" };

describe.each(stores)("$name", (store) => {
  test("a delivery stores the external id and the answer", async () => {
    const answer = '{"data":{"id":9223372036854775807}}';
    const keys = { path: "/v2/invoices", externalId: "data.id" };
    const { receiver, outbox, enqueue } = await channelOn(store, { status: 201, body: answer }, keys);
    const body = '\uFEFF{ "total" : 1.0, "z": "\0" }';
    const id = await enqueue("A-1", { body });
    await outbox.drain();
    expect(receiver.requests).toMatchObject([
      {
        url: "/v2/invoices",
        body: Buffer.from(body),
        headers: { "idempotency-key": "A-1", "x-memql-outbound-id": id },
      },
    ]);
    expect(await outbox.call("outboundRequestById", { requestId: id })).toMatchObject([
      {
        status: "sent",
        attempts: 1,
        delivery: "atMostOnce",
        externalId: "9223372036854775807",
        responseStatus: 201,
        responseBody: answer,
        requestHash: hash("sha256", body),
      },
    ]);
  });

  test("the example in docs/channels.md enqueues on its channel", async () => {
    const [, pack] = /```memql\n(.*?)```/s.exec(readFileSync("docs/channels.md", "utf8"));
    const outbox = await outboxOn(store, { pack });
    const { id } = await outbox.call("submit", { number: "A-1", document: "{}" });
    expect(await outbox.operations.show(id)).toMatchObject({ channel: "taxInvoices", idempotencyKey: "A-1" });
  });

  test("a 5xx is retried, each time after twice the delay", async () => {
    const env = { MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS: 0.1 };
    const { receiver, outbox, enqueue } = await channelOn(store, inTurn(500, 503, 500, 200), {}, env);
    const id = await enqueue();
    await outbox.start();
    const { attemptLog } = await reached(outbox, id, "sent");
    expect(attemptLog.map(({ responseStatus }) => responseStatus)).toEqual([500, 503, 500, 200]);
    const times = receiver.requests.map(({ at }) => at);
    for (const [index, least] of [75, 155, 315].entries())
      expect(times[index + 1] - times[index]).toBeGreaterThan(least);
  });

  test("a 4xx is final at once, unless the channel accepts it", async () => {
    const script = ({ headers }) => ({ status: Number(headers["idempotency-key"]), body: "no such buyer" });
    const { receiver, outbox, enqueue } = await channelOn(store, script, { acceptStatuses: [409] });
    const [refused, duplicate] = [await enqueue("422"), await enqueue("409")];
    await outbox.drain();
    expect(await outbox.operations.show(refused)).toMatchObject({
      status: "failed",
      errorClass: "rejected",
      responseStatus: 422,
      responseBody: "no such buyer",
    });
    expect(await outbox.operations.show(duplicate)).toMatchObject({ status: "sent", responseStatus: 409 });
    expect(receiver.requests).toHaveLength(2);
  });

  test("attempts run out at the channel's own number", async () => {
    const { receiver, outbox, enqueue } = await channelOn(store, 500, { maxAttempts: 3 });
    const id = await enqueue();
    await outbox.start();
    expect(await reached(outbox, id, "failed")).toMatchObject({ errorClass: "exhausted", attempts: 3 });
    expect(receiver.requests).toHaveLength(3);
  });

  test("a wrong signature fails as auth with no retry", async () => {
    const theirs = newSigningKey();
    const script = (request) => (isSignedWith(theirs, request) ? 200 : 401);
    const env = { MEMQL_OUTBOUND_CREDENTIAL_KEYS: newSigningKey() };
    const { receiver, outbox, enqueue } = await channelOn(store, script, SIGNED, env);
    const id = await enqueue();
    await outbox.drain();
    expect(await outbox.operations.show(id)).toMatchObject({ status: "failed", errorClass: "auth", attempts: 1 });
    expect(receiver.requests).toHaveLength(1);
  });

  test("a running node signs through a key rotation", async () => {
    const folder = folderWith();
    const { receiver, outbox, enqueue } = await channelOn(store, 200, SIGNED, {
      MEMQL_OUTBOUND_CREDENTIALS_DIR: folder,
    });
    const keys = [newSigningKey(), newSigningKey()];
    await outbox.start();
    for (const [step, text] of [keys[0], keys.join("\n"), keys[1]].entries()) {
      writeFileSync(join(folder, "KEYS"), text);
      await reached(outbox, await enqueue(`A-${step}`), "sent");
    }
    expect(receiver.requests.map((request) => keys.map((key) => isSignedWith(key, request)))).toEqual([
      [true, false],
      [true, true],
      [false, true],
    ]);
  });

  test("a direct row is signed with the node's keys, under one webhook-id on every attempt", async () => {
    const keys = [newSigningKey(), newSigningKey()];
    const env = { MEMQL_OUTBOUND_WEBHOOK_SIGNING_SECRETS: keys.join(", ") };
    const { receiver, outbox } = await channelOn(store, inTurn(503, 200), {}, env);
    await outbox.call("stageOutboundRequest", webhook("order.7", receiver.url));
    await outbox.start();
    const requests = await receiver.waitFor(2);
    expect(requests.flatMap((request) => keys.map((key) => isSignedWith(key, request)))).toEqual(Array(4).fill(true));
    expect(requests[1].headers["webhook-id"]).toBe(requests[0].headers["webhook-id"]);
  });

  test("callers on two nodes who race for a key get one row, and the other content is refused", async () => {
    const { receiver, outbox, enqueue, peer } = await channelOn(store, 200);
    const nodes = [outbox, await peer()];
    const bodies = Array.from({ length: 16 }, (_, index) => (index % 4 < 2 ? "one" : "other"));
    const results = await Promise.allSettled(bodies.map((body, index) => enqueue("A-1", { body }, nodes[index % 2])));
    await Promise.all(nodes.map((node) => node.drain()));
    expect(receiver.requests).toHaveLength(1);
    const [{ body: winner, headers }] = receiver.requests;
    expect(results.map(({ value, reason }) => value ?? reason.code)).toEqual(
      bodies.map((body) => (body === String(winner) ? headers["x-memql-outbound-id"] : "conflict")),
    );
  });

  test("a key stays taken after its sent row is purged", async () => {
    const { receiver, outbox, enqueue } = await channelOn(store, 200, { autoAcknowledge: true });
    const id = await enqueue();
    await outbox.drain();
    await expect.poll(() => outbox.operations.purge(0)).toEqual({ purged: 1 });
    expect(await enqueue()).toBe(id);
    await expect(enqueue("A-1", { connection: "acme" })).rejects.toThrow("different connection");
    await outbox.drain();
    expect(receiver.requests).toHaveLength(1);
  });

  test("a result is offered until it is acknowledged, and again when its status changes", async () => {
    const { outbox, enqueue } = await channelOn(store, inTurn(422, 200));
    const requestId = await enqueue();
    const offered = async () =>
      (await outbox.call("takeCompletedOutbound", { channel: "invoices" })).map(({ status }) => status);
    expect(await offered()).toEqual([]);
    await outbox.drain();
    expect(await offered()).toEqual(["failed"]);
    await outbox.call("acknowledgeOutbound", { requestId, status: "failed" });
    expect(await offered()).toEqual([]);
    await outbox.operations.retry({ ids: [requestId] });
    await outbox.drain();
    await expect(outbox.call("acknowledgeOutbound", { requestId, status: "failed" })).rejects.toThrow("is sent now");
    expect(await offered()).toEqual(["sent"]);
  });

  test("a row waits for its notBefore, and one past its expiresAt is never sent", async () => {
    const { receiver, outbox, enqueue } = await channelOn(store, 200);
    const notBefore = new Date(Date.now() + 400);
    const later = await enqueue("later", { notBefore: notBefore.toISOString() });
    const stale = await enqueue("stale", { expiresAt: "2020-01-01T00:00:00Z" });
    await outbox.start();
    await reached(outbox, later, "sent");
    expect(await reached(outbox, stale, "failed")).toMatchObject({ errorClass: "expired" });
    expect(receiver.requests).toHaveLength(1);
    expect(receiver.requests[0].at).toBeGreaterThanOrEqual(notBefore.getTime());
  });
});
