import { describe, expect, test } from "vitest";
import { eventually, reached } from "../../support/outbox.ts";
import { inTurn } from "../../support/receiver.ts";
import { stores } from "../../support/stores.ts";
import { gate, inMs, NO_RETRY, nameOf, outcomesOf, sendingTo } from "./support.ts";

const HOUR = 3_600_000;

describe.each(stores)("$name", (store) => {
  test("each answer gives its status and error class", async () => {
    const expected = {
      204: ["sent"],
      302: ["failed", "rejected"],
      400: ["failed", "rejected"],
      401: ["failed", "auth"],
      403: ["failed", "auth"],
      408: ["retrying", "transient"],
      429: ["retrying", "transient"],
      500: ["retrying", "transient"],
      504: ["retrying", "transient"],
    };
    const { outbox, stageAll, show } = await sendingTo(store, (request) => Number(nameOf(request)), NO_RETRY);
    await stageAll(Object.keys(expected));
    await outbox.drain();
    for (const [id, [status, errorClass]] of Object.entries(expected)) {
      const card = await show(id);
      expect([id, card.status, card.errorClass, card.attempts]).toEqual([id, status, errorClass, 1]);
    }
  });

  test("pauses grow fourfold for direct rows and twofold for channel rows, until the attempts run out", async () => {
    const env = { MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS: 0.04, MEMQL_OUTBOUND_MAX_ATTEMPTS: 4 };
    const { outbox, receiver, stage, enqueue } = await sendingTo(store, 500, env);
    await stage("a");
    const rows = [["a", "a", 4] as const, [await enqueue("k"), "k", 2] as const];
    await outbox.start();
    for (const [id, name, factor] of rows) {
      const lastError = expect.stringMatching(/HTTP 500.*4 attempts/);
      expect(await reached(outbox, id, "failed")).toMatchObject({ errorClass: "exhausted", attempts: 4, lastError });
      const times = receiver.requests.filter((request) => nameOf(request) === name).map(({ at }) => at);
      expect(times).toHaveLength(4);
      for (const n of [0, 1, 2]) expect(times[n + 1] - times[n]).toBeGreaterThanOrEqual(32 * factor ** n - 1);
    }
  });

  test("Retry-After is a floor, capped at a day, and nonsense gives the usual backoff", async () => {
    const date = new Date(Date.now() + 2 * HOUR).toUTCString();
    const usual = [480_000, 720_000];
    const waits = { 7200: [2 * HOUR], "1e99": [24 * HOUR], 1: usual, "-1": usual, soon: usual };
    const script = (request) => ({ status: 429, headers: { "Retry-After": nameOf(request) } });
    const { outbox, stageAll, show } = await sendingTo(store, script, NO_RETRY);
    await stageAll([...Object.keys(waits), date]);
    const began = Date.now();
    await outbox.drain();
    const dueAt = async (id) => Date.parse((await show(id)).nextAttemptAt);
    for (const [id, [least, most = least]] of Object.entries(waits)) {
      expect(await dueAt(id), id).toBeGreaterThanOrEqual(began + least);
      expect(await dueAt(id), id).toBeLessThanOrEqual(Date.now() + most + 1);
    }
    expect(await dueAt(date)).toBeGreaterThanOrEqual(Date.parse(date) - 1);
  });

  test("a requeue grants a fresh budget and keeps counting", async () => {
    const { outbox, stage, show, setStatus } = await sendingTo(store, 500, { MEMQL_OUTBOUND_MAX_ATTEMPTS: 2 });
    await outbox.start();
    await stage("a");
    expect(await reached(outbox, "a", "failed")).toMatchObject({ errorClass: "exhausted", attempts: 2 });
    await setStatus("a", "pending");
    await eventually(async () => (await show("a")).attempts === 4);
    expect(await reached(outbox, "a", "failed")).toMatchObject({ errorClass: "exhausted", attempts: 4 });
  });

  test("a requeue goes at once and restarts the backoff", async () => {
    const { outbox, stage, show, setStatus } = await sendingTo(store, 500, NO_RETRY);
    await stage("a");
    await outbox.drain();
    await setStatus("a", "pending");
    await outbox.drain();
    const card = await show("a");
    expect(card).toMatchObject({ status: "retrying", attempts: 2 });
    expect(Date.parse(card.nextAttemptAt)).toBeLessThanOrEqual(Date.now() + 720_001);
  });

  test("a row that failed on policy goes once the policy admits it and it is requeued", async () => {
    const { outbox, receiver, peer, stage, show, setStatus } = await sendingTo(store, 200, NO_RETRY);
    await stage("a");
    await (await peer({ env: { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: `${receiver.url}/other` } })).drain();
    await outbox.drain();
    expect(await show("a")).toMatchObject({ status: "failed", errorClass: "policy" });
    expect(receiver.connections).toBe(0);
    await setStatus("a", "pending");
    await outbox.drain();
    expect(await show("a")).toMatchObject({ status: "sent", attempts: 2 });
  });

  test("a status changes by hand only along the arrows", async () => {
    const answers = gate();
    const { outbox, receiver, stage, show, setStatus } = await sendingTo(store, answers.script);
    await stage("a");
    expect(await setStatus("a", "cancelled")).toEqual({ id: "a", status: "cancelled" });
    await outbox.drain();
    expect(receiver.requests).toEqual([]);
    await setStatus("a", "pending");
    await outbox.start();
    await receiver.waitFor(1);
    for (const status of ["pending", "cancelled"]) await expect(setStatus("a", status)).rejects.toThrow("being sent");
    answers.open();
    await reached(outbox, "a", "sent");
    for (const status of ["pending", "cancelled"]) await expect(setStatus("a", status)).rejects.toThrow("delivered");
    await expect(setStatus("a", "sent")).rejects.toMatchObject({ code: "invalidArgument" });
    await expect(setStatus("b", "pending")).rejects.toMatchObject({ code: "notFound" });
    expect(outcomesOf(await show("a"))).toEqual(["operator cancelled", "operator pending", "attempt sent"]);
  });

  test("notBefore holds a row until then, also through a requeue", async () => {
    const { outbox, receiver, stage, enqueue, setStatus, arrived } = await sendingTo(store, 200);
    await outbox.start();
    await stage("later", { notBefore: inMs(HOUR) });
    await setStatus("later", "cancelled");
    await setStatus("later", "pending");
    const notBefore = inMs(400);
    await Promise.all([stage("a", { notBefore }), enqueue("k", { notBefore })]);
    for (const { at } of await receiver.waitFor(2)) expect(at).toBeGreaterThanOrEqual(Date.parse(notBefore) - 1);
    await outbox.drain();
    expect(arrived().sort()).toEqual(["a", "k"]);
  });

  test("expiresAt fails a row that is pending, retrying or paused, and it cannot be requeued", async () => {
    const { outbox, operations, receiver, stage, enqueue, setStatus, arrived } = await sendingTo(store, 503, NO_RETRY);
    await operations.saveConnection({ code: "paused", address: receiver.url, paused: true });
    await stage("past", { expiresAt: inMs(-1) });
    await stage("retrying", { expiresAt: inMs(1500) });
    const paused = await enqueue("k", { connection: "paused", expiresAt: inMs(1500) });
    await outbox.start();
    for (const id of ["past", "retrying", paused]) {
      expect(await reached(outbox, id, "failed")).toMatchObject({ errorClass: "expired" });
    }
    expect(arrived().filter((name) => name !== "retrying")).toEqual([]);
    await expect(setStatus("past", "pending")).rejects.toThrow("expiresAt has passed");
    await expect(stage("never", { notBefore: inMs(2000), expiresAt: inMs(1000) })).rejects.toThrow("never be sent");
  });

  test("a lost answer is a retry for a row that goes at least once", async () => {
    const { outbox, enqueue } = await sendingTo(store, inTurn("reset", 504, 200));
    await outbox.start();
    const card = await reached(outbox, await enqueue("k", { channel: "often" }), "sent");
    expect(outcomesOf(card)).toEqual(["attempt retrying", "attempt retrying", "attempt sent"]);
  });
});
