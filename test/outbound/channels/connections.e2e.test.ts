import { describe, expect, test } from "vitest";
import { channelOn } from "../../support/channels.ts";
import { reached } from "../../support/outbox.ts";
import { stores } from "../../support/stores.ts";

const BEARER = { auth: "bearer", credential: "SANDBOX" };
const TOKENS = { MEMQL_OUTBOUND_CREDENTIAL_SANDBOX: "sandbox-token", MEMQL_OUTBOUND_CREDENTIAL_LIVE: "live-token" };

describe.each(stores)("$name", (store) => {
  async function setUp(script = 200, keys = {}, env = {}) {
    const made = await channelOn(store, script, keys, env);
    const save = (fields = {}) =>
      made.outbox.call("saveOutboundConnection", { code: "acme", address: made.receiver.url, ...fields });
    const enqueueMany = (count) =>
      Promise.all(Array.from({ length: count }, (_, index) => made.enqueue(`A-${index}`, { connection: "acme" })));
    return { ...made, save, enqueueMany };
  }

  test.each([
    ["connection", undefined, 'no connection with the code "acme"'],
    ["credential", { credential: "GONE" }, "set MEMQL_OUTBOUND_CREDENTIAL_GONE"],
    ["credential's name", {}, "connection acme names no credential"],
  ])("a missing %s fails as config with no request, and a retry goes once it is there", async (_, saved, cause) => {
    const { receiver, outbox, save, enqueueMany } = await setUp(200, BEARER, TOKENS);
    if (saved) await save(saved);
    const [id] = await enqueueMany(1);
    await outbox.drain();
    const lastError = expect.stringContaining(cause);
    expect(await outbox.operations.show(id)).toMatchObject({ status: "failed", errorClass: "config", lastError });
    expect(receiver.connections).toBe(0);

    await save({ credential: "LIVE" });
    await outbox.operations.retry({ ids: [id] });
    await outbox.drain();
    expect(receiver.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer live-token"]);
  });

  test("a waiting row follows its connection to a new address and credential", async () => {
    const script = async ({ url }) => {
      if (url === "/live") return 200;
      await save({ address: `${receiver.url}/live`, credential: "LIVE" });
      return 503;
    };
    const { receiver, outbox, save, enqueueMany } = await setUp(script, BEARER, TOKENS);
    await save({ address: `${receiver.url}/sandbox`, credential: "SANDBOX" });
    const [id] = await enqueueMany(1);
    await outbox.start();
    const { attemptLog } = await reached(outbox, id, "sent");
    expect(attemptLog.map(({ target }) => target)).toEqual([`${receiver.url}/sandbox`, `${receiver.url}/live`]);
    expect(receiver.requests.map(({ headers }) => headers.authorization)).toEqual([
      "Bearer sandbox-token",
      "Bearer live-token",
    ]);
  });

  test("a connection cannot lead off the allowlist", async () => {
    const { receiver, save, enqueueMany, peer } = await setUp();
    const node = await peer({ MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: `${receiver.url}/hooks` });
    await save({ address: `${receiver.url}/admin` });
    const [id] = await enqueueMany(1);
    await node.drain();
    expect(await node.operations.show(id)).toMatchObject({ status: "failed", errorClass: "policy" });
    expect(receiver.connections).toBe(0);
  });

  test("a paused connection's rows wait unspent, and go when another node resumes it", async () => {
    const { receiver, outbox, save, enqueue, enqueueMany, peer } = await setUp();
    await save({ paused: true });
    const [id] = await enqueueMany(1);
    await outbox.start();
    await reached(outbox, await enqueue("other"), "sent");
    await outbox.drain();
    expect(await outbox.operations.show(id)).toMatchObject({ status: "pending", attempts: 0 });
    await (await peer()).call("saveOutboundConnection", { code: "acme", address: receiver.url });
    await reached(outbox, id, "sent");
  });

  test.each(["atMostOnce", "atLeastOnce"])("concurrency caps the requests in flight (%s)", async (delivery) => {
    const open = [];
    let most = 0;
    // Answers come only three at a time, and a moment late, so that a fourth request would have room to show.
    const script = () =>
      new Promise((answer) => {
        most = Math.max(most, open.push(answer));
        if (open.length !== 3) return;
        setTimeout(() => {
          for (const each of open.splice(0)) each(200);
        }, 10);
      });
    const { receiver, outbox, save, enqueueMany } = await setUp(script, { delivery });
    await save({ concurrency: 3 });
    await enqueueMany(30);
    await outbox.drain();
    expect([most, receiver.requests.length]).toEqual([3, 30]);
  });

  test("ratePerSecond spreads the requests out", async () => {
    const { receiver, outbox, save, enqueueMany } = await setUp();
    await save({ ratePerSecond: 20 });
    await enqueueMany(12);
    const began = Date.now();
    await outbox.drain();
    expect(receiver.requests).toHaveLength(12);
    expect(receiver.requests[11].at - began).toBeGreaterThanOrEqual(490);
  });
});
