import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { eventually, reached, webhook } from "../../support/outbox.ts";
import { inTurn } from "../../support/receiver.ts";
import { postgres, stores } from "../../support/stores.ts";
import { gate, inMs, NO_RETRY, nameOf, numbered, sendingTo } from "./support.ts";

const KEY = { orderKey: "key" };

describe.each(stores)("$name", (store) => {
  test("a retrying row holds back the 1,000 behind it and no other key, until it ends", async () => {
    const script = (request) => (nameOf(request) === "head" ? 500 : 200);
    const { outbox, receiver, stageAll, setStatus, arrived } = await sendingTo(store, script, NO_RETRY);
    const behind = numbered("behind", 1000);
    await stageAll(["head", ...behind], KEY);
    await stageAll(["other0", "other1"], { orderKey: "other" });
    await stageAll(["free"]);
    await outbox.drain();
    expect(arrived().sort()).toEqual(["free", "head", "other0", "other1"]);
    await setStatus("head", "cancelled");
    await outbox.start();
    await receiver.waitFor(54);
    expect(arrived().slice(4, 54)).toEqual(behind.slice(0, 50));
  });

  test("three nodes send one row of a key at a time, in order, through retries", async () => {
    const busy = new Set();
    const overlaps = [];
    const taken = [];
    const { outbox, receiver, peer, stageAll, counts } = await sendingTo(store, async (request) => {
      const name = nameOf(request);
      const fails = receiver.requests.length % 7 === 0;
      if (busy.has(name[0])) overlaps.push(name);
      busy.add(name[0]);
      await nextTurn();
      busy.delete(name[0]);
      if (!fails) taken.push(name);
      return fails ? 500 : 200;
    });
    for (const node of [outbox, await peer(), await peer()]) await node.start();
    const keys = [..."abcde"];
    await Promise.all(
      keys.map(async (orderKey) => {
        for (const id of numbered(orderKey, 40)) await stageAll([id], { orderKey });
      }),
    );
    await eventually(async () => (await counts()).sent === 200);
    expect(overlaps).toEqual([]);
    for (const key of keys) expect(taken.filter((name) => name[0] === key)).toEqual(numbered(key, 40));
  });

  test("a row in doubt holds its key at its own destination, until it is resolved", async () => {
    const { outbox, operations, enqueue, stage, arrived } = await sendingTo(store, inTurn("reset", 200));
    const first = await enqueue("first", KEY);
    await enqueue("second", KEY);
    await outbox.drain();
    await stage("elsewhere", KEY);
    await outbox.drain();
    expect(arrived()).toEqual(["first", "elsewhere"]);
    await operations.resolve({ ids: [first] }, "notSent");
    await outbox.drain();
    expect(arrived().slice(2)).toEqual(["first", "second"]);
  });

  test("a failed row frees its key; requeued, it waits for the row in flight and then goes first", async () => {
    const answers = gate();
    const { outbox, receiver, stageAll, setStatus, arrived } = await sendingTo(store, answers.script);
    await stageAll(["a", "b", "c"], KEY);
    await outbox.start();
    await receiver.waitFor(1);
    answers.answer(400);
    await receiver.waitFor(2);
    await setStatus("a", "pending");
    await stageAll(["witness"]);
    await receiver.waitFor(3);
    answers.open();
    await reached(outbox, "c", "sent");
    expect(arrived()).toEqual(["a", "b", "witness", "a", "c"]);
  });

  test("a held row keeps its notBefore, and one that expires holds nothing", async () => {
    const { outbox, stage, show, arrived } = await sendingTo(store, 200);
    await stage("a", KEY);
    await stage("expired", { ...KEY, expiresAt: inMs(-1) });
    await stage("b", KEY);
    await stage("later", { ...KEY, notBefore: inMs(3_600_000) });
    await stage("last", KEY);
    await outbox.drain();
    expect(arrived()).toEqual(["a", "b"]);
    expect(await show("expired")).toMatchObject({ errorClass: "expired" });
  });

  test("a re-stage to another destination frees the key that the row leaves", async () => {
    const { outbox, stageAll, stage } = await sendingTo(store, inTurn(500, 200), NO_RETRY);
    await stageAll(["a", "b"], KEY);
    await outbox.start();
    await reached(outbox, "a", "retrying");
    await stage("a", { medium: "email", target: "a@example.com" });
    expect((await reached(outbox, "b", "sent")).attempts).toBe(1);
  });
});

test.skipIf(!postgres)("a transaction that commits after a later one was delivered is delivered too", async () => {
  const { outbox, receiver, stageAll, counts, arrived } = await sendingTo(postgres, 200);
  await outbox.start();
  await outbox.transaction(async (tx) => {
    await tx.call("stageOutboundRequest", webhook("early", receiver.url));
    await tx.call("stageOutboundRequest", webhook("early in order", receiver.url, KEY));
    await stageAll(numbered("late", 500));
    await stageAll(["late in order"], KEY);
    await eventually(async () => (await counts()).sent === 501);
  });
  await eventually(async () => (await counts()).sent === 503);
  expect(arrived().slice(501).sort()).toEqual(["early", "early in order"]);
});
