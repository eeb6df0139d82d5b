import { describe, expect, test } from "vitest";
import { channelOn, channelText } from "../../support/channels.ts";
import { ALLOW_RECIPIENT, RECIPIENT, running } from "../../support/mail.ts";
import { eventually, outboxOn, reached, webhook } from "../../support/outbox.ts";
import { inTurn } from "../../support/receiver.ts";
import { startSmtp } from "../../support/smtp.ts";
import { stores } from "../../support/stores.ts";

/** The first query waits out the timeout. */
const QUERY = {
  timeoutSeconds: 2,
  externalId: "id",
  statusPath: "/status/{idempotencyKey}",
  statusSent: { state: ["accepted"] },
};

const story = ({ attemptLog }) => attemptLog.map(({ kind, outcome }) => `${kind} ${outcome}`);

describe.each(stores)("$name", (store) => {
  test.each(["reset", 504])("after %s, nothing but an operator's word sends the row again", async (reply) => {
    const { receiver, outbox, enqueue, peer } = await channelOn(store, inTurn(reply, 200));
    const id = await enqueue();
    await outbox.drain();
    expect(await outbox.operations.show(id)).toMatchObject({ status: "inDoubt", errorClass: "noResponse" });

    expect(await enqueue()).toBe(id);
    expect(await outbox.operations.retry({ ids: [id] })).toMatchObject({ changed: 0, refused: 1 });
    expect(await outbox.operations.retry({ filter: {} })).toMatchObject({ changed: 0 });
    for (const status of ["pending", "cancelled"]) {
      await expect(outbox.call("updateOutboundRequestStatus", { requestId: id, status })).rejects.toThrow("inDoubt");
    }
    await expect(outbox.call("stageOutboundRequest", webhook(id, receiver.url))).rejects.toThrow("requestId");
    expect(await outbox.operations.purge(0)).toEqual({ purged: 0 });
    await outbox.close();
    const restarted = await peer();
    await restarted.drain();
    expect(receiver.requests).toHaveLength(1);

    await restarted.call("resolveOutbound", { requestId: id, outcome: "notSent", note: "asked by phone" });
    await restarted.drain();
    const card = await restarted.operations.show(id);
    expect(story(card)).toEqual(["attempt inDoubt", "operator pending", "attempt sent"]);
    expect(card.attemptLog[1].detail).toContain("asked by phone");
  });

  test.each(["sent", "failed"])("resolving as %s ends the row with no request", async (outcome) => {
    const { receiver, outbox, enqueue } = await channelOn(store, "reset");
    const requestId = await enqueue();
    await outbox.drain();
    await outbox.call("resolveOutbound", { requestId, outcome });
    await outbox.drain();
    expect(await outbox.call("takeCompletedOutbound", { channel: "invoices" })).toMatchObject([{ status: outcome }]);
    expect(receiver.requests).toHaveLength(1);
  });

  test("an atLeastOnce channel sends again after a lost answer", async () => {
    const { outbox, enqueue } = await channelOn(store, inTurn("reset", 200), { delivery: "atLeastOnce" });
    await outbox.start();
    expect(story(await reached(outbox, await enqueue(), "sent"))).toEqual(["attempt retrying", "attempt sent"]);
  });

  test("a row in doubt holds back its own orderKey only", async () => {
    const { receiver, outbox, enqueue } = await channelOn(store, ({ body }) =>
      body.includes("first") ? "reset" : 200,
    );
    const first = await enqueue("first", { orderKey: "a" });
    await enqueue("second", { orderKey: "a" });
    await enqueue("other", { orderKey: "b" });
    const keys = () => receiver.requests.map(({ headers }) => headers["idempotency-key"]);
    await outbox.drain();
    expect(keys().sort()).toEqual(["first", "other"]);
    await outbox.operations.resolve({ ids: [first] }, "sent");
    await outbox.drain();
    expect(keys().slice(2)).toEqual(["second"]);
  });

  test("the status query settles a lost answer, or sends again, or leaves it to the operator", async () => {
    const scripts = {
      filed: inTurn("reset", { body: { state: "processing" } }, 500, { body: { state: "accepted", id: "T-1" } }),
      missing: inTurn("reset", 410, 200),
      unclear: inTurn("reset", 404),
      moved: inTurn("reset", 410),
    };
    const keyOf = ({ url, headers }) => headers["idempotency-key"] ?? url.split("/").at(-1);
    const script = async (request) => {
      const key = keyOf(request);
      if (key === "moved") await outbox.operations.saveConnection({ code: "acme", address: `${receiver.url}/live` });
      return scripts[key]();
    };
    const env = { MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS: 0.001 };
    const { receiver, outbox, enqueue } = await channelOn(store, script, { ...QUERY, notFoundStatuses: [410] }, env);
    await outbox.operations.saveConnection({ code: "acme", address: receiver.url });
    const [filed, missing, unclear] = [await enqueue("filed"), await enqueue("missing"), await enqueue("unclear")];
    const moved = await enqueue("moved", { connection: "acme" });
    const requestsFor = (key) => receiver.requests.filter((request) => keyOf(request) === key);
    const methods = (key) => requestsFor(key).map(({ method }) => method);
    const leftFor = (id, cause) =>
      eventually(async () => {
        const card = await outbox.operations.show(id);
        return card.lastError?.includes(cause) && card.status;
      });
    await outbox.start();

    const card = await reached(outbox, filed, "sent");
    expect(card).toMatchObject({ attempts: 1, externalId: "T-1" });
    expect(story(card)).toEqual(["attempt inDoubt", "statusQuery inDoubt", "statusQuery inDoubt", "statusQuery sent"]);
    expect(methods("filed")).toEqual(["POST", "GET", "GET", "GET"]);
    expect(requestsFor("filed")[1].at - Date.parse(card.attemptLog[0].startedAt)).toBeGreaterThan(1990);

    await reached(outbox, missing, "sent");
    expect(methods("missing")).toEqual(["POST", "GET", "POST"]);

    expect(await leftFor(unclear, "10 status queries")).toBe("inDoubt");
    expect(methods("unclear")).toEqual(["POST", ...Array(10).fill("GET")]);

    expect(await leftFor(moved, "the address has changed")).toBe("inDoubt");
    expect(methods("moved")).toEqual(["POST"]);
  });

  test("an email that the server takes and never answers is in doubt", async () => {
    const smtp = await running(startSmtp());
    smtp.on.message = () => "silence";
    const pack = channelText("letters", { medium: "email", address: RECIPIENT, timeoutSeconds: 3 });
    const outbox = await outboxOn(store, { pack, env: { ...smtp.env, ...ALLOW_RECIPIENT } });
    const { id } = await outbox.call("enqueueOutbound", {
      channel: "letters",
      idempotencyKey: "1",
      subject: "Due",
      body: "Pay",
    });
    await outbox.start();
    await reached(outbox, id, "inDoubt");
    await outbox.drain();
    expect(smtp.mails).toHaveLength(1);
  });
});
