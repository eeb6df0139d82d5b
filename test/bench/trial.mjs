// One contestant at one piece of work, in a fresh process on a fresh store. Its parent sends the trial, and gets figures.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { get } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const [trial] = await once(process, "message");
const { contestant, work, rows, origins, secure, secret, dsn, variant, bodyBytes = 1024 } = trial;
const origin = variant === "https" ? secure : origins[0];
const BULK = bodyBytes > 1024 ? 50 : 1000;
const clock = () => Number(process.hrtime.bigint()) / 1e6;
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
/** Not `fetch`, which would load a second undici into the process whose memory is measured. */
const seen = async () => json((await once(get(`${origins[0]}/seen`), "response"))[0]);

/** Random text, so that no store can compress it away. */
const filler = Array.from({ length: Math.ceil(bodyBytes / 36) + 100 }, () => randomUUID()).join("");
function job(n, path = "/hook", to = origin) {
  const id = variant === "randomIds" ? randomUUID().slice(-12) : `evt_${String(n).padStart(8, "0")}`;
  const body = `{"type":"order.shipped","id":"${id}","data":"${filler.substr(n % 3000, bodyBytes - 54)}"}`;
  return contestant === "memql" ? { id, target: to + path, body, n } : { id, path, body };
}

async function openProduct() {
  const { open } = await import("memql-outbound");
  const env = {
    MEMQL_LOG_LEVEL: "error",
    MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: [secure, ...origins].join(),
    MEMQL_OUTBOUND_WEBHOOK_SIGNING_SECRETS: secret,
    MEMQL_OUTBOUND_CREDENTIAL_SIGNING: secret,
  };
  const outbox = await open({ database: dsn, packs: fileURLToPath(new URL("packs", import.meta.url)), env });
  await outbox.operations.saveConnection({ code: "receiver", address: origin, signingCredential: "SIGNING" });
  const direct = ({ id, target, body }) => ({ requestId: id, medium: "webhook", target, body });
  const [name, argsOf] = {
    atMostOnce: [
      "enqueueOutbound",
      ({ id, body }) => ({ channel: "documents", connection: "receiver", idempotencyKey: id, body }),
    ],
    automation: ["ship", ({ id, target, body }) => ({ shipmentId: id, target, payload: body })],
    ordered: ["stageOutboundRequest", (one) => ({ ...direct(one), orderKey: `customer ${one.n % 1000}` })],
  }[variant] ?? ["stageOutboundRequest", direct];
  return {
    outbox,
    stage: (one) => outbox.call(name, argsOf(one)),
    stageMany: (jobs) => outbox.callMany(name, jobs.map(argsOf)),
    work: () => outbox.start(),
    finish: () => outbox.drain(),
    async verify() {
      const { counts } = await outbox.operations.status();
      if (counts.sent !== rows)
        throw new Error(`${rows} rows were staged, but the counts are ${JSON.stringify(counts)}`);
    },
  };
}

async function openPeer() {
  const [{ PEERS }, { createSender }] = await Promise.all([import("./peers/index.mjs"), import("./peers/send.mjs")]);
  const sender = createSender(origin, secret);
  const peer = await PEERS[contestant](trial, sender);
  async function finish() {
    while (sender.sent < rows || (await peer.left())) await pause(5);
  }
  return { ...peer, finish };
}

const queue = await (contestant === "memql" ? openProduct() : openPeer());

async function stageAll(make = job, count = rows) {
  for (let first = 0; first < count; first += BULK) {
    await queue.stageMany(Array.from({ length: Math.min(BULK, count - first) }, (_, n) => make(first + n)));
  }
}

async function perSecond(run) {
  const [began, cpu] = [clock(), process.cpuUsage()];
  await run();
  const { user, system } = process.cpuUsage(cpu);
  const megabytes = process.resourceUsage().maxRSS / 1024;
  return { value: (rows / (clock() - began)) * 1000, megabytes, cpuMicros: (user + system) / rows };
}

async function deliver(before) {
  await queue.prepare?.();
  await seen();
  const figures = await perSecond(async () => {
    await queue.work();
    await before?.();
    await queue.finish();
  });
  await queue.verify?.();
  const { count, bytes } = await seen();
  if (count !== rows || bytes !== rows * bodyBytes)
    throw new Error(`${count} of ${rows} signed requests came, with ${bytes} bytes`);
  return figures;
}

async function stageFrom(callers) {
  let next = 0;
  const caller = async () => {
    while (next < rows) await queue.stage(job(next++));
  };
  await Promise.all(Array.from({ length: callers }, caller));
}

/** When each of these ids reached the receiver. */
async function arrivals(count) {
  const times = {};
  for (const deadline = clock() + 60_000; Object.keys(times).length < count; await pause(100)) {
    if (clock() > deadline) throw new Error(`only ${Object.keys(times).length} of ${count} requests came`);
    Object.assign(times, (await seen()).times);
  }
  return times;
}

async function timeEach(operations) {
  const figures = {};
  for (const [name, operation] of Object.entries(operations)) {
    const times = [];
    for (let n = 0; n < 21; n++) {
      const began = clock();
      await operation(n);
      times.push(clock() - began);
    }
    figures[name] = median(times);
  }
  return figures;
}

/** On the store that a drain has just filled, with a backlog and some failures added. */
async function timeReads() {
  const { outbox } = queue;
  await outbox.close();
  const { outbox: reader, stageMany } = await openProduct();
  const { operations } = reader;
  for (let first = rows; first < rows + 20_000; first += BULK) {
    await stageMany(Array.from({ length: BULK }, (_, n) => job(first + n, "/hook", origins[n % origins.length])));
  }
  await operations.cancel({ filter: { destination: origins[1] } });
  let cursor;
  return timeEach({
    status: () => operations.status(),
    list: () => operations.list(),
    "list, by status and destination": () => operations.list({ status: "cancelled", destination: origins[0] }),
    "list, by key": (n) => operations.list({ search: job(n * 1009).id }),
    card: (n) => operations.show(job(n * 1013).id),
    "a declared query's page": async () => {
      ({ cursor } = await reader.page("outboundRequestsByStatus", { status: "sent" }, cursor));
    },
  });
}

const WORK = {
  fill: () => stageAll(work === "slow" ? (n) => job(n, "/slow", origins[n % origins.length]) : job).then(() => ({})),
  drain: () => (contestant === "undici" ? stageAll().then(() => deliver()) : deliver()),
  backlog: async () => ({ ...(await WORK.drain()), reads: await timeReads() }),
  slow: () => deliver(),
  wholeWay: () => deliver(() => stageFrom(64)),
  stageOne: () => perSecond(() => stageFrom(1)),
  stage64: () => perSecond(() => stageFrom(64)),
  stageBulk: () => perSecond(stageAll),
  async latency() {
    await queue.work();
    // As in a process that has been running for a while, the code is warm.
    for (let n = 0; n < 2000; n++) await queue.stage(job(rows + n));
    await pause(1000);
    await seen();
    const [called, committed] = [[], []];
    for (let n = 0; n < rows; n++) {
      called.push(clock());
      await queue.stage(job(n, `/timed/${n}`));
      committed.push(clock());
      await pause(20);
    }
    const times = await arrivals(rows);
    const since = (starts) => median(starts.map((at, n) => times[n] - at));
    return { value: since(committed), reads: { "from the call to receipt": since(called) } };
  },
  async hanging() {
    await stageAll((n) => job(n, "/hang", origins[1]));
    await stageAll((n) => job(rows + n, `/timed/${n}`), 10);
    await seen();
    const began = clock();
    await queue.work();
    return { value: Math.max(...Object.values(await arrivals(10))) - began };
  },
};

process.send(await WORK[trial.filling ? "fill" : work](), () => process.exit());
