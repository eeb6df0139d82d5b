import { describe, expect, test } from "vitest";
import { receiving } from "../support/courier.ts";
import { eventually, outboxOn, webhook } from "../support/outbox.ts";
import { stores } from "../support/stores.ts";
import { allPages, range, refusal } from "./support.ts";

const base = (more = "") => `
concept task { status string, n int, text string @large ${more} }
concept note { text string! }
mutation task put { args { id string!, status string, n int, text string } insert { accept { id, status, n, text } } }
mutation note write { args { text string! } insert { accept { text } } }
query note notes { sort "row.createdAt" paginate 1000 }`;

const on = (event: string, name: string, args: string, body: string, filter?: string) => `
@trigger(event="node.${event}", concept="v1:app:task")
${filter ? `@filter(row => ${filter})` : ""}
automation ${name} {
  args { ${args} }
  ${body}
}`;

const NOTING = on("updated", "noting", "id string!, n int", 'write(text: concat(args.id, ":", args.n))');
const FUSSY = on(
  "updated",
  "fussy",
  "id string!, n int",
  `write(text: concat(args.id, ":", args.n))
   if toString(args.n) == var("BAD") { error("bad number") }`,
);

const notesOf = async (outbox) => (await allPages(outbox, "notes")).flat().map(({ text }) => text);
const parkedOf = (outbox) => eventually(async () => (await outbox.operations.parkedRuns()).items[0]);
const putAll = (outbox, id, numbers) =>
  outbox.callMany(
    "put",
    numbers.map((n) => ({ id, n })),
  );

describe.each(stores)("$name", (store) => {
  const events = async ({ database }) => (await store.query(database, "SELECT 1 FROM memql_events")).length;

  test("arguments come from the row as that write left it, with oldStatus and firstVersion", async () => {
    const args = "status string, oldStatus string, firstVersion bool, text string";
    const body = "write(text: toJson([args.status, args.oldStatus, args.firstVersion, args.text]))";
    const outbox = await outboxOn(store, {
      pack: base() + on("created", "born", args, body) + on("updated", "moved", args, body),
    });
    for (const change of [{ status: "a", text: "t" }, { status: "b" }, { status: "b" }, { status: null, text: "u" }]) {
      await outbox.call("put", { id: "x", ...change });
    }
    await outbox.drain();
    expect((await notesOf(outbox)).map((text) => JSON.parse(text))).toEqual([
      ["a", null, true, "t"],
      ["b", "a", false, "t"],
      [null, "b", false, "u"],
    ]);
    expect(await events(outbox)).toBe(0);
  });

  test("a filter comes before the check of arguments, and unwanted events are not stored", async () => {
    const filter = 'row.status == "done" && args.oldStatus != "done"';
    const outbox = await outboxOn(store, {
      pack: base() + on("updated", "finished", "n int!", "write(text: toString(args.n))", filter),
    });
    for (const change of [{}, { status: "open" }, { status: "done", n: 1 }, { n: 2 }])
      await outbox.call("put", { id: "x", ...change });
    expect(await events(outbox)).toBe(1);
    await outbox.drain();
    expect(await notesOf(outbox)).toEqual(["1"]);
  });

  test("a rolled-back write raises no event", async () => {
    const outbox = await outboxOn(store, { pack: base() + NOTING });
    await expect(outbox.callMany("put", [{ id: "x" }, { id: "x", n: 1 }, { id: "" }])).rejects.toEqual(
      refusal("invalidArgument"),
    );
    expect(await events(outbox)).toBe(0);
  });

  test("two nodes run each event once, in write order for each row", async () => {
    const pack = base() + NOTING;
    const first = await outboxOn(store, { pack });
    const nodes = [first, await outboxOn(store, { pack, database: first.database })];
    await Promise.all(nodes.map((node) => node.start()));
    const writers = range(20).map(async (id) => {
      for (const n of range(31)) await nodes[(id + n) % 2].call("put", { id: `${id}`, n });
    });
    await Promise.all(writers);
    await eventually(async () => (await events(first)) === 0);
    const notes = await notesOf(first);
    const bySeq = await store.query(first.database, "SELECT text FROM memql_app__note ORDER BY memql_seq");
    expect(notes).toHaveLength(600);
    for (const id of range(20)) {
      const own = bySeq.map(({ text }) => text).filter((text) => text.startsWith(`${id}:`));
      expect(own).toEqual(range(30).map((n) => `${id}:${n + 1}`));
    }
  });

  async function withParkedRun() {
    const outbox = await outboxOn(store, { pack: base() + FUSSY, env: { MEMQL_VAR_BAD: 2 } });
    await putAll(outbox, "a", [0, 1, 2, 3, 4]);
    await putAll(outbox, "b", [0, 1]);
    await outbox.start();
    return { outbox, run: await parkedOf(outbox) };
  }

  test("a failing run is rolled back, retried and parked, and holds back only its own row", async () => {
    const { outbox, run } = await withParkedRun();
    expect(run).toMatchObject({ automation: "fussy", rowId: "a", attempts: 5, waitingBehind: 2 });
    expect(run.lastError).toMatch(/app.memql:\d+:\d+: bad number/);
    await outbox.call("put", { id: "a", n: 5 });
    await outbox.drain();
    expect((await notesOf(outbox)).sort()).toEqual(["a:1", "b:1"]);
    expect((await outbox.operations.status()).parkedRuns).toBe(1);
  });

  test("a parked run can be run again, and then those behind it follow", async () => {
    const { outbox, run } = await withParkedRun();
    await outbox.close();
    const mended = await outboxOn(store, {
      pack: base() + FUSSY,
      database: outbox.database,
      env: { MEMQL_VAR_BAD: 9 },
    });
    await mended.start();
    expect([await mended.operations.retryRuns([run.id + 99]), await mended.operations.retryRuns([run.id])]).toEqual([
      0, 1,
    ]);
    await eventually(async () => (await events(mended)) === 0);
    expect((await notesOf(mended)).slice(2)).toEqual(["a:2", "a:3", "a:4"]);
  });

  test("a parked run can be discarded", async () => {
    const { outbox } = await withParkedRun();
    expect(await outbox.operations.discardRuns()).toBe(1);
    await eventually(async () => (await events(outbox)) === 0);
    expect((await notesOf(outbox)).slice(2)).toEqual(["a:3", "a:4"]);
  });

  test("a backlog of runaway runs leaves room for another automation", async () => {
    const spin = on(
      "created",
      "spin",
      "id string!",
      `list := [${range(300)}]\n for a in list { for b in list { for c in list { x := a } } }`,
    );
    const outbox = await outboxOn(store, {
      pack: base() + spin + NOTING,
      env: { MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS: 3000 },
    });
    await outbox.callMany("put", [...range(250).map((n) => ({ id: `${n}` })), { id: "0", n: 1 }]);
    await outbox.start();
    await eventually(async () => (await notesOf(outbox)).length > 0);
    await outbox.close();
    expect(
      (await store.query(outbox.database, "SELECT 1 FROM memql_events WHERE attempts = 0")).length,
    ).toBeGreaterThan(0);
  });

  test("a chain stops at its limit, with an error that names it", async () => {
    const outbox = await outboxOn(store, {
      pack: base() + on("updated", "again", "id string!, n int!", "put(id: args.id, n: args.n + 1)"),
    });
    await putAll(outbox, "a", [-1, 0]);
    await outbox.drain();
    expect((await parkedOf(outbox)).lastError).toContain(`more than 16 deep: ${Array(17).fill("again").join(" -> ")};`);
    expect(Number((await store.query(outbox.database, "SELECT n FROM memql_app__task"))[0].n)).toBe(16);
  });

  test("depth carries through deliveries, so an alert on failed alerts ends", async () => {
    const receiver = await receiving(400);
    const outbox = await outboxOn(store, {
      env: { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url },
      pack: `@trigger(event="node.updated", concept="v1:platform:outboundRequest")
        @filter(row => row.status == "failed")
        automation alert {
          args { id string!, target string!, body string! }
          stageOutboundRequest(requestId: hash(args.id), medium: "webhook", target: args.target, body: args.body)
        }`,
    });
    await outbox.call("stageOutboundRequest", webhook("a", receiver.url));
    await outbox.drain();
    expect(receiver.requests.map(({ body }) => `${body}`)).toEqual(Array(17).fill('{"id":"a"}'));
    expect((await parkedOf(outbox)).lastError).toContain("alert -> alert");
  });

  test("a writer without the automation raises its events and leaves them alone", async () => {
    const older = await outboxOn(store, { pack: base() });
    const newer = await outboxOn(store, { pack: base() + NOTING, database: older.database });
    await putAll(older, "a", [0, 1]);
    await older.drain();
    expect(await events(older)).toBe(1);
    await newer.drain();
    expect(await notesOf(newer)).toEqual(["a:1"]);
  });

  test("an event carries the fields that its writer does not declare", async () => {
    const older = await outboxOn(store, { pack: base() });
    const newer = await outboxOn(store, {
      database: older.database,
      pack: `${base(", vip bool, memo string @large")}
        mutation task mark { args { id string!, memo string } insert { accept { id, memo }, vip: true } }
        ${on("updated", "noting", "n int, memo string", "write(text: concat(args.memo, args.n))", "row.vip")}`,
    });
    await newer.call("mark", { id: "a", memo: "first" });
    expect(await older.call("put", { id: "a", n: 1 })).not.toHaveProperty("vip");
    await newer.call("mark", { id: "a", memo: "second" });
    await newer.drain();
    expect(await notesOf(newer)).toEqual(["first1", "second1"]);
  });

  test("a subscription that no live node serves can be removed, and a start restores it", async () => {
    const older = await outboxOn(store, { pack: base() });
    const newer = await outboxOn(store, { pack: base() + NOTING, database: older.database });
    const { status, removeSubscription } = older.operations;
    await putAll(older, "a", [0, 1, 2]);
    expect((await status()).subscriptions).toMatchObject([{ automation: "noting", served: false, waiting: 2 }]);
    await expect(removeSubscription("notign")).rejects.toEqual(refusal("notFound", "did you mean noting"));
    expect(await removeSubscription("noting")).toBe(2);
    await putAll(older, "a", [3]);
    expect(await events(older)).toBe(0);

    await newer.start();
    await expect(removeSubscription("noting")).rejects.toEqual(refusal("conflict", "live node"));
    await putAll(older, "a", [4]);
    expect(await eventually(async () => (await notesOf(older))[0])).toBe("a:4");
  });

  test("a schedule fires once a tick, however many nodes have it, and not in a drain", async () => {
    const pack = `${base()}\n@trigger(schedule="* * * * * *") automation tick { write(text: now) }`;
    const first = await outboxOn(store, { pack });
    const nodes = [
      first,
      ...(await Promise.all(range(2).map(() => outboxOn(store, { pack, database: first.database })))),
    ];
    await first.drain();
    expect(await notesOf(first)).toEqual([]);
    await Promise.all(nodes.map((node) => node.start()));
    await eventually(async () => (await notesOf(first)).length >= 3);
    await Promise.all(nodes.map((node) => node.close()));
    const guards = await store.query(first.database, "SELECT key FROM memql_guards ORDER BY key");
    const ticks = guards.map(({ key }) => Number(key.split(" ")[1]));
    expect(ticks).toEqual(range(ticks.length).map((n) => ticks[0] + n * 1000));
    const runs = await store.query(first.database, "SELECT 1 FROM memql_app__note");
    expect(runs.length + (await events(first))).toBe(ticks.length);
  });
});
