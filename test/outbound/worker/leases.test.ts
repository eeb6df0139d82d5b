import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { REQUESTS } from "../../../outbound/rows/platform.ts";
import { Sweeper } from "../../../outbound/worker/sweep.ts";
import { fragileDatabases } from "../../faults/databases.ts";
import { eventually, reached, runtimeOn } from "../../support/outbox.ts";
import { postgres, stores, type TestStore } from "../../support/stores.ts";
import { endLeases, gate, NO_RETRY, NO_TIMEOUT, numbered, outcomesOf, sendingTo, WATCHER } from "./support.ts";

const NO_ALLOWLIST = { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: undefined };

/** A node whose request waits for `report`. The receiver answers all later requests with 200. */
async function stalled(store: TestStore, way: "direct" | "atMostOnce", extra = "") {
  const answers = gate();
  const setup = await sendingTo(store, answers.script, { ...NO_TIMEOUT, ...NO_RETRY }, extra);
  const id = way === "direct" ? (await setup.stage("a")).id : await setup.enqueue("a");
  const node = await setup.peer();
  await node.start();
  await setup.receiver.waitFor(1);
  setup.receiver.script = 200;
  // From here on it claims nothing more, and only waits to stamp its result.
  const closed = node.close();
  onTestFinished(() => answers.open());
  return {
    ...setup,
    id,
    lapse: () => endLeases(store, setup.outbox.database),
    report(status: number) {
      answers.answer(status);
      return closed;
    },
  };
}

describe.each(stores)("$name", (store) => {
  test("the claim is committed before the request, and no peer takes a live lease", async () => {
    const { outbox, show, arrived, report } = await stalled(store, "direct");
    await outbox.drain();
    expect(await show("a")).toMatchObject({ status: "sending", attempts: 1, attemptLog: [] });
    await report(200);
    expect(outcomesOf(await show("a"))).toEqual(["attempt sent"]);
    expect(arrived()).toEqual(["a"]);
  });

  test("a peer takes the same attempt again, and the stalled node's 500 is only logged", async () => {
    const { outbox, show, lapse, report } = await stalled(store, "direct");
    await lapse();
    await outbox.drain();
    const { sentAt } = await show("a");
    await report(500);
    const card = await show("a");
    expect(card).toMatchObject({ status: "sent", attempts: 1, sentAt });
    expect(outcomesOf(card)).toEqual(["lease retrying", "attempt sent", "late retrying"]);
    expect(card.attemptLog.map(({ number }) => number)).toEqual([1, 1, 1]);
  });

  test("a late success makes a failed row sent", async () => {
    const { outbox, receiver, show, counts, lapse, report } = await stalled(store, "direct");
    receiver.script = 400;
    await lapse();
    await outbox.drain();
    expect(await counts()).toMatchObject({ failed: 1 });
    await report(200);
    expect(await show("a")).not.toHaveProperty("errorClass");
    expect(await counts()).toMatchObject({ failed: 0, sent: 1 });
  });

  test.each([
    [200, 400, ["lease retrying", "late sent", "late failed"]],
    [400, 200, ["lease retrying", "late failed", "attempt sent"]],
  ])("a late %i while a peer is sending, and then the peer's %i, leave it sent", async (first, second, log) => {
    const { outbox, receiver, show, lapse, report } = await stalled(store, "direct");
    const answers = gate();
    receiver.script = answers.script;
    await lapse();
    const drained = outbox.drain();
    await receiver.waitFor(2);
    await report(first);
    answers.answer(second);
    await drained;
    expect((await show("a")).status).toBe("sent");
    expect(outcomesOf(await show("a"))).toEqual(log);
  });

  test("a late success makes a cancelled row sent", async () => {
    const { peer, show, setStatus, lapse, report } = await stalled(store, "direct");
    await lapse();
    await (await peer({ env: NO_ALLOWLIST })).drain();
    await setStatus("a", "cancelled");
    await report(200);
    expect((await show("a")).status).toBe("sent");
  });

  test.each([
    [200, "sent"],
    [503, "inDoubt"],
  ])("an at-most-once row falls in doubt with its lease, and a late %i leaves it %s", async (answer, status) => {
    const { outbox, id, show, arrived, lapse, report } = await stalled(store, "atMostOnce");
    await lapse();
    await outbox.drain();
    expect(await show(id)).toMatchObject({ status: "inDoubt", errorClass: "noResponse" });
    await report(answer);
    await outbox.drain();
    expect(await show(id)).toMatchObject({ status, attempts: 1 });
    expect(arrived()).toEqual(["a"]);
  });

  test("a node with no packs and no allowlist marks it in doubt, and the automation still hears of it", async () => {
    const { outbox, peer, id, show, arrived, lapse, report } = await stalled(store, "atMostOnce", WATCHER);
    await lapse();
    await (await peer({ pack: "", env: NO_ALLOWLIST })).drain();
    expect((await show(id)).status).toBe("inDoubt");
    await report(503);
    await outbox.drain();
    expect((await outbox.call("effects")).map(({ what }) => what)).toEqual(["sending", "inDoubt"]);
    expect(arrived()).toEqual(["a"]);
  });

  test("a node with no packs delivers direct rows for the automations of others, and leaves their channels", async () => {
    const { outbox, peer, stage, enqueue, show, arrived } = await sendingTo(store, 200, {}, WATCHER);
    await stage("a");
    const id = await enqueue("k");
    await (await peer({ pack: "" })).drain();
    expect(arrived()).toEqual(["a"]);
    expect(await show(id)).toMatchObject({ status: "pending", attempts: 0 });
    expect(await outbox.call("effects")).toEqual([]);
    await (await peer({ env: NO_ALLOWLIST })).drain();
    expect((await outbox.call("effects")).map(({ what }) => what)).toEqual(["sending", "sent"]);
  });

  test("a row stays at most once on a node whose pack now says at least once", async () => {
    const { receiver, peer, enqueue, show, arrived } = await sendingTo(store, "reset");
    const id = await enqueue("k");
    const pack = `channel once {\n medium: "webhook"\n delivery: "atLeastOnce"\n address: "${receiver.url}"\n}`;
    await (await peer({ pack })).drain();
    expect((await show(id)).status).toBe("inDoubt");
    expect(arrived()).toEqual(["k"]);
  });

  test("spent claims are pruned, and a live one is kept", async () => {
    const { outbox, peer, stage, show, report } = await stalled(store, "direct");
    const guards = () => store.query(outbox.database, "SELECT key FROM memql_guards");
    const live = await guards();
    await stage("b");
    await outbox.drain();
    expect(await guards()).toHaveLength(2);
    await store.query(outbox.database, `UPDATE memql_guards SET expires_at = 0 WHERE key <> '${live[0].key}'`);
    await (await peer()).drain();
    expect(await guards()).toEqual(live);
    await report(200);
    expect(outcomesOf(await show("a"))).toEqual(["attempt sent"]);
  });
});

test.each(fragileDatabases)("$name: results in hand are stamped when an outage ends", async ({ create }) => {
  const database = await create();
  const answers = gate();
  const store = { ...database.store, create: async () => database.dsn };
  const { outbox, receiver, stage, stageAll, enqueueAll, counts } = await sendingTo(store, answers.script, NO_TIMEOUT);
  await stageAll(numbered("r", 10));
  await enqueueAll(numbered("k", 10));
  await outbox.start();
  const requests = await receiver.waitFor(20);
  await database.outage(async () => {
    answers.open();
    // The node closes an at-most-once request's connection once it has the answer.
    await eventually(() => requests.filter(({ socket }) => socket.closed).length >= 10);
  });
  await eventually(async () => (await counts()).sent === 20);
  await stage("after");
  await reached(outbox, "after", "sent");
  expect(receiver.requests).toHaveLength(21);
});

test.skipIf(!postgres)("a row that is claimed anew while a sweep reads it keeps its lease", async () => {
  const { outbox, differing, show, lapse } = await stalled(postgres, "direct");
  const { platform, settings } = await runtimeOn(postgres, differing());
  await lapse();
  const client = new pg.Client(outbox.database);
  await client.connect();
  onTestFinished(() => client.end());
  // Through this view the sweep's statement waits, with its snapshot taken, for the advisory lock.
  await client.query(`ALTER TABLE memql_guards RENAME TO guards;
    CREATE VIEW memql_guards AS SELECT * FROM guards WHERE pg_advisory_xact_lock_shared(1)::text = '';
    SELECT pg_advisory_lock(1)`);
  const sweep = new Sweeper({ ...platform, settings, media: [], addressHash: () => undefined }, () => {}).sweep();
  const waits = "SELECT 1 FROM pg_locks JOIN pg_database ON oid = database WHERE datname = current_database()";
  await eventually(async () => (await client.query(`${waits} AND NOT granted`)).rowCount);
  await client.query(`INSERT INTO guards (key, holder, expires_at) VALUES ('new', 'peer', ${Date.now() + 300_000});
    UPDATE ${REQUESTS} SET memql_claim = 'new'`);
  await client.query("SELECT pg_advisory_unlock(1)");
  await sweep;
  expect(await show("a")).toMatchObject({ status: "sending", attemptLog: [] });
});

test.skipIf(!postgres)(
  "a node's sweeps take turns, so a drain passes over no row that another has locked",
  async () => {
    const { platform, settings } = await runtimeOn(postgres);
    const { engine } = platform;
    const steps = [];
    const write = engine.write.bind(engine);
    engine.write = (work) => {
      steps.push("begin");
      return write(work).finally(() => steps.push("end"));
    };
    const sweeper = new Sweeper({ ...platform, settings, media: ["webhook"], addressHash() {} }, () => {});
    await Promise.all([sweeper.sweep(), sweeper.sweep()]);
    expect(steps).toEqual(["begin", "end", "begin", "end"]);
  },
);
