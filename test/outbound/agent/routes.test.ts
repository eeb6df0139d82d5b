import { randomBytes } from "node:crypto";
import { request } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { MOST, MOST_AGENTS } from "../../../outbound/agent/protocol.ts";
import { Watch } from "../../../outbound/agent/watch.ts";
import { siteOn, TOKENS } from "../../support/agent.ts";
import { eventually, webhook } from "../../support/outbox.ts";
import { sqlite, stores } from "../../support/stores.ts";

const QUEUE = "webhook atMostOnce orders connection:erp";
const SHA = "0".repeat(64);
const newId = () => randomBytes(16).toString("hex");
const wantOf = (queue, count = 10) => ({ queue, count, ahead: 0, limits: {} });

function resultOf(ticket, report = {}) {
  const outcome = {
    kind: "attempt",
    bodySha256: SHA,
    report: { verdict: { kind: "sent" }, unreachable: false, ...report },
  };
  return { ticket, outcome, ageMs: 5, durationMs: 1 };
}

/** Speaks the protocol by hand. */
function as(tag, { url }, name = "host-1") {
  const agent = { name, tag, media: ["webhook", "email"] };
  const headers = { authorization: `Bearer ${TOKENS[tag]}`, "content-type": "application/json" };
  async function post(route, fields = {}) {
    const body = JSON.stringify({ agent, ...fields });
    const response = await fetch(`${url}/api/agent/${route}`, { method: "POST", headers, body });
    return { status: response.status, ...(await response.json()) };
  }
  const exchange = (results, wants = [], id = newId()) => post("exchange", { id, results, wants });
  const claim = async (id?) => (await exchange([], [wantOf(QUEUE)], id)).supplies[0].claims[0].ticket;
  return { agent, headers, post, exchange, claim };
}

describe.each(stores)("$name", (store) => {
  test("a token shows and yields its own tag's rows, and no others", async () => {
    const site = await siteOn(store, 200, { address: "https://shop.example" });
    await site.connect({ code: "books", agentTag: "office" });
    await site.connect({ code: "open", agentTag: undefined, concurrency: 3 });
    for (const connection of ["erp", "books", "open", undefined])
      await site.enqueue(`to ${connection}`, { connection });
    await site.runtime.call("stageOutboundRequest", webhook("direct", "https://shop.example"));
    const queues = await store.query(
      site.runtime.settings.database,
      'SELECT memql_queue FROM "memql_platform__outboundRequest" ORDER BY memql_seq',
    );

    const plant = as("plant", site);
    expect((await plant.post("poll")).queues).toEqual([[QUEUE, expect.any(Number)]]);
    const wants = queues.map(({ memql_queue }) => wantOf(memql_queue));
    const [own, ...others] = (await plant.exchange([], wants)).supplies;
    expect(own.claims).toMatchObject([{ message: { idempotencyKey: "to erp" } }]);
    expect(others).toEqual(Array(4).fill({ claims: [], limits: {}, closed: true }));
    expect(await plant.post("poll", { agent: { ...plant.agent, tag: "office" } })).toMatchObject({ status: 403 });
    expect((await site.status()).counts).toMatchObject({ sending: 1, pending: 4 });
  });

  test("another tag can neither stamp, pin nor give back a claim, even with its ticket", async () => {
    const site = await siteOn(store);
    const id = await site.enqueue();
    const [plant, office, exchangeId] = [as("plant", site), as("office", site), newId()];
    const ticket = await plant.claim(exchangeId);
    const stored = () => store.query(site.runtime.settings.database, 'SELECT * FROM "memql_platform__outboundRequest"');
    const before = await stored();
    const answers = [
      await office.exchange([resultOf(ticket)]),
      await office.post("pin", { pins: [{ ticket, addressHash: SHA }] }),
      await office.post("return", { id: exchangeId }),
      await plant.post("return", { id: newId() }),
    ];
    expect(answers.map(({ status }) => status)).toEqual([200, 200, 200, 200]);
    expect(await stored()).toEqual(before);
    await plant.exchange([resultOf(ticket)]);
    expect((await site.show(id)).status).toBe("sent");
  });

  test("a report with unstorable text and absurd numbers is mended and stamped", async () => {
    const site = await siteOn(store);
    const id = await site.enqueue();
    const plant = as("plant", site);
    const bad = `a\0b\ud800${"c".repeat(100_000)}`;
    const report = {
      verdict: { kind: "retry", error: `\u001b[2J${bad}`, retryAfterMs: 1e300 },
      ...{ target: bad, excerpt: bad, responseBody: bad, externalId: bad, responseStatus: null },
      requestHeaders: { "bad\0name": "x", Good: bad },
    };
    await plant.exchange([{ ...resultOf(await plant.claim(), report), ageMs: -1e300, durationMs: 1e300 }]);
    const card = await site.show(id);
    const [entry] = card.attemptLog;
    expect(card).toMatchObject({ status: "retrying", lastError: expect.stringMatching(/^ \[2Jab\uFFFDc{1,2048}$/) });
    expect([card.responseBody, entry.excerpt].map((text) => Buffer.byteLength(text))).toEqual([65_536, 1024]);
    expect([Object.keys(entry.requestHeaders), entry.durationMs]).toEqual([["Good"], 0]);
  });

  test("an attempt's start is its age before the node's now", async () => {
    const site = await siteOn(store);
    const id = await site.enqueue();
    const plant = as("plant", site);
    const result = { ...resultOf(await plant.claim()), ageMs: 3_600_000, durationMs: 250 };
    const before = await site.runtime.platform.engine.now();
    await plant.exchange([result]);
    const elapsed = (await site.runtime.platform.engine.now()) - before;
    const [{ startedAt, durationMs }] = (await site.show(id)).attemptLog;
    expect(Math.abs(Date.parse(startedAt) + 3_600_000 - before)).toBeLessThanOrEqual(elapsed + 2);
    expect(durationMs).toBe(250);
  });

  test("an answer holds a bounded number of rows, however many are wanted", async () => {
    const site = await siteOn(store);
    const args = (n) => ({ channel: "orders", connection: "erp", idempotencyKey: `A-${n}`, body: "{}" });
    await site.runtime.batch(
      Array.from({ length: MOST.rows + 1 }, (_, n) => ({ name: "enqueueOutbound", args: args(n) })),
    );
    const [supply] = (await as("plant", site).exchange([], [wantOf(QUEUE, 1e9)])).supplies;
    expect([supply.claims.length, supply.dueInMs]).toEqual([MOST.rows, 0]);
  });

  test.each(["this", "another"])("a poll is answered by a commit on %s node, also an earlier one", async (where) => {
    const site = await siteOn(store);
    const { engine } = (where === "this" ? site : await site.peer()).runtime.platform;
    // It would hold a poll for longer than any test runs.
    const watch = new Watch(engine, 3_600_000);
    onTestFinished(() => watch.close());
    const poll = (tag, seen?) => watch.poll(tag, () => true, seen);
    const { seen, queues } = await poll("plant");
    const waiting = poll("plant", seen);
    await poll("office");
    await site.enqueue();
    const answers = [queues, (await waiting).queues, (await poll("plant", seen)).queues];
    expect(answers.map(({ length }) => length)).toEqual([0, 1, 1]);
  });

  test("heartbeats under ever new names stay bounded, and speak only for the tag's own connections", async () => {
    const site = await siteOn(store);
    await site.connect({ code: "books", agentTag: "office" });
    const lanes = ["connection:erp", "connection:books", "mail"].map((destination) => ({ destination, probing: true }));
    await as("office", site).post("heartbeat", { credentials: [], lanes: [] });
    for (let n = 0; n < MOST_AGENTS + 5; n++)
      await as("plant", site, `host-${n}`).post("heartbeat", { credentials: [], lanes });
    const { nodes, destinations } = await site.status();
    const counts = ["plant", "office", undefined].map((tag) => nodes.filter(({ agentTag }) => agentTag === tag).length);
    expect(counts).toEqual([MOST_AGENTS, 1, 1]);
    expect(destinations).toMatchObject([{ destination: "connection:erp", state: "probing" }]);
  });
});

test("malformed requests are refused, and claim nothing", async () => {
  const site = await siteOn(sqlite);
  await site.enqueue();
  const plant = as("plant", site);
  const ticket = { seq: 1, claim: "a", number: 1 };
  const answers = [
    await plant.exchange([], [wantOf(`${QUEUE}\0`)]),
    await plant.exchange([], [wantOf(`${QUEUE}\ud800`)]),
    await plant.exchange([], [wantOf(QUEUE, -1)]),
    await plant.exchange([], Array(MOST.wants + 1).fill(wantOf(QUEUE))),
    await plant.exchange([], [wantOf(QUEUE)], ""),
    await plant.exchange([resultOf({ ...ticket, claim: "a\0" })]),
    await plant.exchange([resultOf({ ...ticket, seq: 1e300 })]),
    await plant.exchange([resultOf(ticket, { verdict: { kind: "failed", errorClass: "other", error: "" } })]),
    await plant.exchange(Array(MOST.results + 1).fill(resultOf(ticket))),
    await plant.post("return", { id: "" }),
    await plant.post("heartbeat", { credentials: ["a\0"], lanes: [] }),
    await as("plant", site, "two\nlines").post("leave"),
  ];
  expect(answers.map(({ status }) => status)).toEqual(answers.map(() => 400));
  expect((await site.status()).counts.pending).toBe(1);
});

test("open polls are limited by tag, and closing the server answers them", async () => {
  const site = await siteOn(sqlite);
  const plant = as("plant", site);
  const { seen } = await plant.post("poll");
  const polls = Array.from({ length: MOST_AGENTS + 1 }, () => plant.post("poll", { seen }));
  expect(await Promise.race(polls)).toMatchObject({ error: { code: "limitExceeded" } });
  expect((await as("office", site).post("poll")).status).toBe(200);
  await site.server.close();
  expect((await Promise.all(polls)).filter(({ status }) => status === 200)).toHaveLength(MOST_AGENTS);
});

test("rows claimed for an agent that has hung up go straight back", async () => {
  const site = await siteOn(sqlite);
  const id = await site.enqueue();
  const { engine } = site.runtime.platform;
  const { write } = engine;
  const { agent, headers } = as("plant", site);
  const call = request(`${site.url}/api/agent/exchange`, { method: "POST", headers }).on("error", () => {});
  let claimed = false;
  vi.spyOn(engine, "write").mockImplementation(async (work) => {
    const result = await write(work);
    if (claimed || (await site.show(id)).status !== "sending") return result;
    claimed = true;
    call.destroy();
    // Once a later connection has been served, the node has seen this one close.
    await fetch(`${site.url}/healthz`);
    return result;
  });
  call.end(JSON.stringify({ agent, id: newId(), results: [], wants: [wantOf(QUEUE)] }));
  await eventually(() => claimed);
  expect((await site.reaches(id, "pending")).attempts).toBe(0);
});
