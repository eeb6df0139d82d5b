import { describe, expect, test } from "vitest";
import { cliOn } from "../../support/cli.ts";
import { eventually, reached } from "../../support/outbox.ts";
import { sqlite, stores } from "../../support/stores.ts";
import { endLeases, gate, inMs, NO_TIMEOUT, numbered, outcomesOf, preloading, sendingTo } from "./support.ts";

const QUIET = { MEMQL_HTTP_ADDRESS: "off" };
const SHORT_LEASE = { MEMQL_OUTBOUND_CLAIM_TTL_SECONDS: 3, MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS: 2.5 };
const MINUTE = 60_000;

/** The process kills itself at this step of a request. */
function dyingAt(step: string, condition = "true") {
  return preloading(`require("node:diagnostics_channel").subscribe("undici:${step}", ({ request }) => {
    if (${condition}) process.kill(process.pid, "SIGKILL");
  });`);
}

function clockOffBy(ms: number) {
  return preloading(`globalThis.Date = class extends Date {
    constructor(...args) { args.length > 0 ? super(...args) : super(Date.now()); }
    static now() { return super.now() + ${ms}; }
  };`);
}

describe.each(stores)("$name", (store) => {
  test.each([
    ["after the claim", "client:beforeConnect", 0],
    ["mid-request", "request:bodySent", 1],
    ["before the stamp", "request:trailers", 1],
  ])("kill -9 %s: a direct row is delivered, and an at-most-once row is in doubt", async (_, step, arrivals) => {
    const { outbox, receiver, differing, stage, enqueue, show, arrived } = await sendingTo(store, 200);
    const cli = await cliOn(store, differing());
    const dying = () => cli.run(["drain"], { env: dyingAt(step) });
    await stage("a");
    expect(await dying()).toMatchObject({ signal: "SIGKILL" });
    const id = await enqueue("k");
    expect(await dying()).toMatchObject({ signal: "SIGKILL" });
    await eventually(() => receiver.sockets.size === 0);
    const before = arrived();
    // Whether a request that was being written has left is up to the kernel.
    if (step !== "request:bodySent") expect(before).toHaveLength(2 * arrivals);

    await outbox.drain();
    expect([(await show("a")).status, (await show(id)).status]).toEqual(["sending", "sending"]);
    await endLeases(store, outbox.database);
    await outbox.drain();
    expect(await show("a")).toMatchObject({ status: "sent", attempts: 1 });
    expect(await show(id)).toMatchObject({ status: "inDoubt", attempts: 1 });
    expect(arrived()).toEqual([...before, "a"]);
  });

  test("a row that kills its worker ends without its batch-mates", { timeout: 180_000 }, async () => {
    const { outbox, receiver, differing, stage, stageAll, show, counts, setStatus } = await sendingTo(store, 200);
    const cli = await cliOn(store, differing());
    await stageAll(numbered("before", 5));
    await stage("killer", { target: `${receiver.url}/killer` });
    await stageAll(numbered("after", 5));
    const env = dyingAt("request:create", 'request.path === "/killer"');
    let deaths = 0;
    while (deaths < 10 && (await cli.run(["drain"], { env })).signal) {
      deaths++;
      await endLeases(store, outbox.database);
    }
    expect(deaths).toBe(6);
    expect(await counts()).toMatchObject({ sent: 10, failed: 1 });
    expect(await show("killer")).toMatchObject({ status: "failed", errorClass: "exhausted", attempts: 1 });
    await setStatus("killer", "pending");
    await outbox.drain();
    expect(await show("killer")).toMatchObject({ status: "sent", attempts: 2 });
  });

  test("a node that was frozen past its lease writes nothing when it wakes", async () => {
    const { outbox, differing, enqueue, show, arrived } = await sendingTo(store, 200, { ...QUIET, ...SHORT_LEASE });
    const id = await enqueue("k");
    const env = preloading(`require("node:diagnostics_channel").subscribe("undici:client:connected", () => {
      process.kill(process.pid, "SIGSTOP");
    });`);
    const frozen = (await cliOn(store, differing())).start(["serve"], { env });
    await reached(outbox, id, "sending");
    await outbox.start();
    await reached(outbox, id, "inDoubt");
    frozen.child.kill("SIGCONT");
    expect(await frozen.kill("SIGTERM")).toMatchObject({ code: 0 });
    expect((await show(id)).status).toBe("inDoubt");
    expect(arrived()).toEqual([]);
  });

  test("drain counts a dead claimant's row that it puts in doubt", async () => {
    const { outbox, receiver, differing, enqueue } = await sendingTo(store, "hang", NO_TIMEOUT);
    await enqueue("k");
    const cli = await cliOn(store, differing());
    const doomed = cli.start(["drain"]);
    await receiver.waitFor(1);
    doomed.child.kill("SIGKILL");
    await doomed.ended;
    await endLeases(store, outbox.database);
    const { stdout } = await cli.start(["drain", "--json"]).ended;
    expect(JSON.parse(stdout)).toEqual({ sent: 0, retrying: 0, failed: 0, inDoubt: 1 });
  });

  test("the log tells of a second claim that a late success overtook, though its node then dies", async () => {
    const answers = gate();
    const { outbox, receiver, differing, peer, stage } = await sendingTo(store, answers.script, NO_TIMEOUT);
    const cli = await cliOn(store, differing());
    await stage("a");
    await outbox.start();
    await receiver.waitFor(1);
    const closed = outbox.close();
    await endLeases(store, outbox.database);
    const second = cli.start(["drain"]);
    await receiver.waitFor(2);
    await second.kill("SIGKILL");
    answers.answer(200);
    await closed;
    const card = await (await peer()).operations.show("a");
    expect(outcomesOf(card)).toEqual(["lease retrying", "late sent"]);
    expect(card.attemptLog[1].detail).toContain("may arrive twice");
  });

  test("on SIGTERM running attempts are stamped, the rest go back unspent, and the exit code is 0", async () => {
    const answers = gate();
    const env = { ...QUIET, ...NO_TIMEOUT, MEMQL_OUTBOUND_DESTINATION_CONCURRENCY: 4 };
    const { receiver, differing, operations, stageAll, counts } = await sendingTo(store, 200, env);
    receiver.script = (...args) => (receiver.requests.length <= 300 ? 200 : answers.script(...args));
    await stageAll(numbered("r", 500));
    const node = await (await cliOn(store, differing())).serve();
    await receiver.waitFor(304);
    const ended = node.kill("SIGTERM");
    await node.waitFor(/"msg":"stopping/);
    await eventually(async () => (await counts()).sending === 4);
    answers.open();
    expect(await ended).toMatchObject({ code: 0 });
    expect(await counts()).toMatchObject({ sent: 304, sending: 0, pending: 196 });
    const { items } = await operations.list({ status: "pending" }, { limit: 1000 });
    expect(items.filter(({ attempts }) => attempts > 0)).toEqual([]);
  });

  test("nodes whose clocks are ten minutes off steal no lease and send nothing early", async () => {
    const answers = gate();
    const { outbox, receiver, differing, stage, show, arrived } = await sendingTo(store, answers.script, {
      ...QUIET,
      ...NO_TIMEOUT,
    });
    const cli = await cliOn(store, differing());
    await stage("held");
    await stage("later", { notBefore: inMs(5 * MINUTE) });
    const behind = cli.start(["drain"], { env: clockOffBy(-10 * MINUTE) });
    await receiver.waitFor(1);
    receiver.script = { status: 429, headers: { "Retry-After": "300" } };
    await stage("refused");
    await reached(outbox, "refused", "retrying");
    expect(await cli.run(["drain"], { env: clockOffBy(10 * MINUTE) })).toMatchObject({ code: 0 });
    await outbox.drain();
    answers.open();
    await behind.ended;
    expect(arrived()).toEqual(["held", "refused"]);
    const card = await show("held");
    expect(outcomesOf(card)).toEqual(["attempt sent"]);
    expect(Math.abs(Date.parse(card.sentAt) - Date.now())).toBeLessThan(2 * MINUTE);
  });
});

test("a node whose clock is ahead reads a date in Retry-After by the receiver's", async () => {
  const date = new Date(inMs(5 * MINUTE)).toUTCString();
  const { differing, stage, show } = await sendingTo(sqlite, { status: 429, headers: { "Retry-After": date } });
  await stage("a");
  await (await cliOn(sqlite, differing())).run(["drain"], { env: clockOffBy(10 * MINUTE) });
  const card = await show("a");
  expect(card).toMatchObject({ status: "retrying", attempts: 1 });
  expect(Date.parse(card.nextAttemptAt)).toBeGreaterThanOrEqual(Date.parse(date));
});

describe("three nodes on one SQLite file", () => {
  const ids = numbered("r", 5000);

  async function threeNodes() {
    const setup = await sendingTo(sqlite, 200, { ...QUIET, ...NO_TIMEOUT });
    const cli = await cliOn(sqlite, setup.differing());
    const nodes = await Promise.all([cli.serve(), cli.serve(), cli.serve()]);
    // No answer is given until all three have their 64 requests in flight.
    const answers = gate();
    setup.receiver.script = answers.script;
    await setup.stageAll(ids);
    await setup.receiver.waitFor(3 * 64);
    return { ...setup, nodes, answers };
  }

  test("deliver 5,000 rows exactly once each", async () => {
    const { answers, counts, arrived } = await threeNodes();
    answers.open();
    await eventually(async () => (await counts()).sent === 5000);
    expect(arrived().sort()).toEqual(ids.toSorted());
  });

  test("deliver them all when one is killed in flight, and repeat only what it held", async () => {
    const { outbox, nodes, answers, counts, arrived } = await threeNodes();
    await nodes[0].kill("SIGKILL");
    answers.open();
    await eventually(async () => (await counts()).sent === 5000 - 64);
    await endLeases(sqlite, outbox.database);
    await outbox.drain();
    await eventually(async () => (await counts()).sent === 5000);
    expect(new Set(arrived())).toEqual(new Set(ids));
    expect(arrived()).toHaveLength(5000 + 64);
  });
});
