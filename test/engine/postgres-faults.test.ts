import { pino } from "pino";
import { describe, expect, onTestFinished, test } from "vitest";
import { openStore } from "../../engine/open-store.ts";
import { loadPacks } from "../../outbound/program.ts";
import { createRuntime, settingsFor } from "../../outbound/runtime.ts";
import { receiving } from "../support/courier.ts";
import { eventually, optionsFor, outboxOn, reached, webhook } from "../support/outbox.ts";
import { startCluster } from "../support/postgres.ts";
import { needs } from "../support/programs.ts";
import { postgres } from "../support/stores.ts";
import { startPgBouncer, startProxy } from "./proxies.ts";
import { BANK, balances, clientOf, range, refusal } from "./support.ts";

const initdb = needs("initdb", "a restart of PostgreSQL");
const pgbouncer = needs("pgbouncer", "PgBouncer");

/** A started node whose log can be read. Its poll is too slow to deliver anything during a test. */
async function nodeOn(database: string, script = 200) {
  const receiver = await receiving(script);
  const env = { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url };
  const settings = settingsFor(await optionsFor(postgres, { database, env }));
  const lines: string[] = [];
  const log = pino({}, { write: (line) => lines.push(JSON.parse(line).msg) });
  const node = await createRuntime(settings, log, loadPacks(settings.packs), await openStore(database, log));
  onTestFinished(() => node.close());
  await node.start();
  const stage = (outbox, id: string) => outbox.call("stageOutboundRequest", webhook(id, receiver.url));
  await stage(node, "first");
  await reached(node, "first", "sent");
  return { node, receiver, lines, stage };
}

describe.skipIf(!postgres)("PostgreSQL", () => {
  test.skipIf(!initdb)("a node outlives a crash, stamps the result that it holds, and logs little", async () => {
    const cluster = await startCluster(initdb);
    onTestFinished(() => cluster.remove());
    const { node, receiver, lines, stage } = await nodeOn(cluster.url);
    const writer = await outboxOn(postgres, { database: cluster.url });
    let answer;
    receiver.script = () => new Promise((resolve) => (answer = resolve));
    await stage(writer, "in flight");
    await eventually(() => answer);
    receiver.script = 200;

    cluster.stop();
    answer(200);
    for (const _ of range(200))
      await expect(stage(node, "lost")).rejects.toEqual(refusal("databaseUnavailable", "try again"));
    await eventually(() => lines.some((line) => line.includes("the worker is held up")));
    cluster.start();

    expect((await reached(node, "in flight", "sent")).attempts).toBe(1);
    await eventually(() => stage(writer, "after"));
    await reached(node, "after", "sent");
    expect(receiver.requests).toHaveLength(3);
    expect(lines.length).toBeLessThan(15);
  });

  test("a LISTEN connection that goes silent is replaced, and what it missed is delivered", async () => {
    const database = await postgres.create();
    const proxy = await startProxy(database);
    const { node, lines, stage } = await nodeOn(proxy.dsn);
    const writer = await outboxOn(postgres, { database });
    const listening = () => proxy.links.filter(({ sent }) => sent.includes("LISTEN"));
    (await eventually(() => listening()[0])).silence();
    await stage(writer, "missed");
    await reached(node, "missed", "sent");
    await eventually(() => lines.length >= 2);
    await stage(writer, "heard");
    await reached(node, "heard", "sent");
    expect(lines).toEqual([expect.stringContaining("lost the connection"), "listening for commits again"]);
  });

  test("a commit whose answer is lost is reported as unknown, and is not replayed", async () => {
    const database = await postgres.create();
    const proxy = await startProxy(database);
    const outbox = await outboxOn(postgres, { database: proxy.dsn, pack: BANK });
    proxy.onSent = (link) => link.sent.endsWith("COMMIT\0") && link.cut();
    const settled = await Promise.allSettled(["a", "b"].map((id) => outbox.call("deposit", { id, amount: 1 })));
    expect(settled).toMatchObject(Array(2).fill({ reason: { code: "commitUnknown", retryable: false } }));
    proxy.onSent = () => {};
    await eventually(async () => (await balances(outbox)).a);
    expect(await balances(outbox)).toEqual({ a: 1, b: 1 });
  });

  test("an error for a full disk reaches the caller, and leaves no half of a row", async () => {
    const outbox = await outboxOn(postgres);
    await postgres.query(
      outbox.database,
      `CREATE FUNCTION no_room() RETURNS trigger AS 'BEGIN RAISE disk_full; END' LANGUAGE plpgsql;
       CREATE TRIGGER no_room BEFORE INSERT ON "memql_platform__outboundRequest__body" EXECUTE FUNCTION no_room()`,
    );
    const stage = (on) => on.call("stageOutboundRequest", webhook("a", "https://a.example"));
    const full = refusal("databaseUnavailable", "disk_full");
    await expect(stage(outbox)).rejects.toEqual(full);
    await expect(outbox.transaction((tx) => stage(tx).catch(() => {}))).rejects.toEqual(full);
    await expect(stage(outbox.within(await clientOf(outbox.database)))).rejects.toEqual(full);
    expect((await outbox.operations.list()).items).toEqual([]);
  });

  test("a value too long for an index is refused alone", async () => {
    const outbox = await outboxOn(postgres, {
      pack: `@unique("text") concept note { text string } mutation note add { args { text string } insert { args.text } }`,
    });
    const long = range(200)
      .map(() => crypto.randomUUID())
      .join("");
    const settled = await Promise.allSettled([long, "short"].map((text) => outbox.call("add", { text })));
    expect(settled).toMatchObject([{ reason: refusal("limitExceeded", "2,000 bytes") }, { value: { text: "short" } }]);
  });

  test.skipIf(!pgbouncer)(
    "behind PgBouncer in transaction mode, commits wake a node and both logs stay quiet",
    async () => {
      const bouncer = await startPgBouncer(pgbouncer, await postgres.create());
      const [{ node, receiver, lines, stage }, writer] = await Promise.all([
        nodeOn(bouncer.dsn),
        outboxOn(postgres, { database: bouncer.dsn }),
      ]);
      const client = await clientOf(bouncer.dsn);
      for (const n of range(5)) {
        await stage(writer, `call ${n}`);
        await reached(node, `call ${n}`, "sent");
        await client.query("BEGIN");
        await stage(writer.within(client), `within ${n}`);
        await client.query("COMMIT");
        await reached(node, `within ${n}`, "sent");
      }
      await Promise.all(range(200).map((n) => writer.transaction((tx) => stage(tx, `many ${n}`))));
      await eventually(async () => (await node.operations.status()).counts.sent === 211);
      expect(receiver.requests).toHaveLength(211);
      expect(lines).toEqual([]);
      expect(bouncer.log).not.toMatch(/WARNING|ERROR/);
    },
  );
});
