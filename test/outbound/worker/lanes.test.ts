import { describe, expect, test } from "vitest";
import { receiving } from "../../support/courier.ts";
import { eventually, reached } from "../../support/outbox.ts";
import { stores } from "../../support/stores.ts";
import { gate, NO_RETRY, NO_TIMEOUT, numbered, sendingTo } from "./support.ts";

describe.each(stores)("$name", (store) => {
  /** A started node that may send to a healthy receiver and to so many that hang. */
  async function beside(hosts: number) {
    const hanging = await Promise.all(Array.from({ length: hosts }, () => receiving("hang")));
    const healthy = await sendingTo(store, 200, NO_TIMEOUT);
    const allowlist = [healthy.receiver, ...hanging].map(({ url }) => url).join();
    const node = await healthy.peer({ env: { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: allowlist } });
    const open = () => hanging.reduce((sum, { requests }) => sum + requests.filter((r) => !r.socket.closed).length, 0);
    // The node waits for its requests when it closes.
    const release = () => Promise.all([node.close(), ...hanging.map((receiver) => receiver.close())]);
    return { ...healthy, hanging, node, open, release };
  }

  test("healthy rows pass 10,000 for a hanging host and 10,000 for a medium that is not served", async () => {
    const { node, hanging, stageAll, counts, open, release } = await beside(1);
    await stageAll(numbered("hang", 10_000), { target: hanging[0].url });
    await stageAll(numbered("mail", 10_000), { medium: "email", target: "a@example.com" });
    await stageAll(numbered("ok", 10));
    await node.start();
    await eventually(async () => (await counts()).sent === 10 && open() >= 64);
    expect(await counts()).toMatchObject({ sending: 64, pending: 19_936, retrying: 0 });
    expect(open()).toBe(64);
    await release();
  });

  test("a healthy host is served while 40 hanging ones hold all the slots they can", async () => {
    const { node, hanging, stageAll, counts, open, release } = await beside(40);
    for (const [n, { url }] of hanging.entries()) await stageAll(numbered(`${n}-`, 70), { target: url });
    await node.start();
    await eventually(async () => open() > 512 && open() === (await counts()).sending);
    const held = open();
    await stageAll(numbered("ok", 300));
    await eventually(async () => (await counts()).sent === 300);
    expect(open()).toBeGreaterThanOrEqual(held);
    expect(await counts()).toMatchObject({ retrying: 0 });
    const shares = hanging.map(({ requests }) => requests.length);
    expect(Math.max(...shares) - Math.min(...shares)).toBeLessThanOrEqual(1);
    await release();
  });

  test("an outage is probed, so that it does not spend the backlog's attempts, and one success ends that", async () => {
    const env = { ...NO_RETRY, MEMQL_OUTBOUND_DESTINATION_CONCURRENCY: 8 };
    const { outbox, receiver, stageAll, counts } = await sendingTo(store, 503, env);
    await stageAll(numbered("r", 1000));
    await outbox.start();
    await outbox.drain();
    const spent = receiver.requests.length;
    expect(spent).toBeLessThan(70);
    const [a, b, c] = receiver.requests.slice(-3).map(({ at }) => at);
    expect(b - a).toBeGreaterThanOrEqual(450);
    expect(c - b).toBeGreaterThanOrEqual(950);
    receiver.script = 200;
    await eventually(async () => (await counts()).pending + (await counts()).sending === 0);
    expect((await counts()).sent).toBeGreaterThan(920);
  });

  test("probes try other targets, so that one dead path does not close its origin", async () => {
    const script = ({ url }) => (url === "/dead" ? 503 : 200);
    const { outbox, receiver, stage, stageAll, counts } = await sendingTo(store, script, NO_RETRY);
    await stageAll(numbered("dead", 1000), { target: `${receiver.url}/dead` });
    await stage("alive");
    await stageAll(numbered("behind", 1000), { target: `${receiver.url}/dead` });
    await outbox.start();
    await reached(outbox, "alive", "sent");
    expect((await counts()).pending).toBeGreaterThan(1500);
  });

  test("answers such as 500 do not close a lane", async () => {
    const { outbox, stageAll, counts } = await sendingTo(store, 500, NO_RETRY);
    await stageAll(numbered("r", 300));
    await outbox.drain();
    expect(await counts()).toMatchObject({ retrying: 300 });
  });

  test.each([
    ["node", { MEMQL_OUTBOUND_CONCURRENCY: 1 }, {}, 1],
    ["destination", { MEMQL_OUTBOUND_DESTINATION_CONCURRENCY: 5 }, {}, 5],
    ["connection", {}, { concurrency: 3 }, 3],
  ])("the concurrency of a %s is kept, over all its channels", async (_, env, limits, most) => {
    const answers = gate();
    const { outbox, operations, receiver, enqueueAll, counts } = await sendingTo(store, answers.script, env);
    await operations.saveConnection({ code: "acme", address: receiver.url, ...limits });
    await enqueueAll(numbered("a", 20), { connection: "acme" });
    await enqueueAll(numbered("b", 20), { connection: "acme", channel: "often" });
    await outbox.start();
    for (let answered = 0; answered < 40; answered++) {
      await receiver.waitFor(Math.min(answered + most, 40));
      await counts();
      expect(answers.waiting.length).toBeLessThanOrEqual(most);
      answers.answer(200);
    }
    await eventually(async () => (await counts()).sent === 40);
  });

  test("at-most-once rows are claimed only into a free slot, however fast the lane has been", async () => {
    const answers = gate();
    const env = { MEMQL_OUTBOUND_DESTINATION_CONCURRENCY: 4 };
    const { outbox, receiver, enqueueAll, counts } = await sendingTo(store, 200, env);
    receiver.script = (...args) => (receiver.requests.length <= 200 ? 200 : answers.script(...args));
    await enqueueAll(numbered("k", 300));
    await outbox.start();
    await eventually(async () => (await counts()).sent === 200 && answers.waiting.length === 4);
    expect(await counts()).toMatchObject({ sending: 4, pending: 96 });
    answers.open();
  });

  test("rows claimed ahead go back unspent when their lane stalls", async () => {
    const answers = gate();
    const env = { ...NO_TIMEOUT, MEMQL_OUTBOUND_DESTINATION_CONCURRENCY: 4 };
    const { outbox, receiver, stageAll, counts, show } = await sendingTo(store, 200, env);
    receiver.script = (...args) => (receiver.requests.length <= 500 ? 200 : answers.script(...args));
    await stageAll(numbered("r", 600));
    await outbox.start();
    await eventually(async () => answers.waiting.length === 4 && (await counts()).pending === 96);
    expect(await show("r505")).toMatchObject({ status: "pending", attempts: 0, attemptLog: [] });
    answers.open();
  });

  test("a connection's rate is kept from the first row", async () => {
    const { outbox, operations, receiver, enqueueAll } = await sendingTo(store, 200);
    await operations.saveConnection({ code: "acme", address: receiver.url, ratePerSecond: 20 });
    await enqueueAll(numbered("k", 22), { connection: "acme", channel: "often" });
    const began = Date.now();
    await outbox.drain();
    expect(receiver.requests).toHaveLength(22);
    // The first two are the burst.
    for (const [n, { at }] of receiver.requests.entries()) expect(at - began).toBeGreaterThanOrEqual((n - 1) * 50 - 1);
  });

  test("a paused connection's rows wait unspent, and go when another node resumes it", async () => {
    const { outbox, operations, receiver, peer, enqueue, show } = await sendingTo(store, 200);
    await operations.saveConnection({ code: "acme", address: receiver.url, paused: true });
    const id = await enqueue("k", { connection: "acme" });
    await outbox.start();
    await outbox.drain();
    expect(await show(id)).toMatchObject({ status: "pending", attempts: 0 });
    await (await peer()).operations.saveConnection({ code: "acme", address: receiver.url });
    expect(await reached(outbox, id, "sent")).toMatchObject({ attempts: 1 });
  });
});
