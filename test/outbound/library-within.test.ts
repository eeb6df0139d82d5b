import { symlinkSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { clientOf, refusal } from "../engine/support.ts";
import { receiving } from "../support/courier.ts";
import { eventually, outboxOn, reached } from "../support/outbox.ts";
import { folderWith, postgres, sqlite, stores } from "../support/stores.ts";

const pack = `
concept parcel { n int, label string @large }
mutation parcel put { args { id string!, n int, label string } insert { accept { id, n, label } } }
query parcel parcels { }
logic notify {
  args { id string! }
  return stageOutboundRequest(requestId: args.id, medium: "webhook", target: var("URL"), body: args.id)
}
logic ship {
  args { id string!, fail bool }
  put(id: args.id, n: 1)
  receipt := notify(id: args.id)
  if args.fail { error("no good") }
  return receipt
}
@trigger(event="node.created", concept="v1:app:parcel")
automation follow { args { id string! } notify(id: concat("after ", args.id)) }`;

function handleOf(path: string) {
  const db = new Database(path);
  onTestFinished(() => void db.close());
  return db;
}

/** The application's own connection, and a way to run SQL on it. */
async function connect(store, dsn: string) {
  const handle = store.name === "sqlite" ? handleOf(dsn) : await clientOf(dsn);
  return { handle, run: async (sql) => (handle.exec ? handle.exec(sql) : await handle.query(sql)) };
}

async function application(store) {
  const receiver = await receiving(200);
  const env = { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url, MEMQL_VAR_URL: receiver.url };
  const outbox = await outboxOn(store, { pack, env });
  const own = await connect(store, outbox.database);
  await own.run("CREATE TABLE orders (id text)");
  const bodies = async (count) => (await receiver.waitFor(count)).map(({ body }) => `${body}`).sort();
  const count = async (table) => (await store.query(outbox.database, `SELECT 1 FROM "${table}"`)).length;
  const counts = () =>
    Promise.all(["orders", "memql_app__parcel", "memql_platform__outboundRequest", "memql_events"].map(count));
  return { ...own, outbox, receiver, env, bodies, counts, within: outbox.within(own.handle) };
}

describe.each(stores)("$name", (store) => {
  test("a rollback leaves no row, no event and no count", async () => {
    const { outbox, run, within, counts } = await application(store);
    await run("BEGIN; INSERT INTO orders VALUES ('a')");
    await within.call("ship", { id: "a" });
    expect(await within.call("parcels")).toMatchObject([{ id: "a" }]);
    await run("ROLLBACK");
    expect(await counts()).toEqual([0, 0, 0, 0]);
    expect((await outbox.operations.status()).counts.pending).toBe(0);
  });

  test("a transaction held across awaits sends nothing before its commit, and at once after it", async () => {
    const { outbox, run, within, receiver, bodies } = await application(store);
    await outbox.start();
    await outbox.drain();
    await run("BEGIN");
    await within.call("ship", { id: "a" });
    const meanwhile = outbox.call("notify", { id: "b" });
    await expect(outbox.operations.show("a")).rejects.toEqual(refusal("notFound"));
    expect(receiver.requests.map(({ body }) => `${body}`)).not.toContain("a");
    await run("COMMIT");
    await meanwhile;
    expect(await bodies(3)).toEqual(["a", "after a", "b"]);
  });

  test("a commit by a process that only stages wakes the node that delivers", async () => {
    const { outbox, run, within, env, bodies } = await application(store);
    const node = await outboxOn(store, { pack, env, database: outbox.database });
    await node.start();
    await node.call("notify", { id: "first" });
    await reached(node, "first", "sent");
    await run("BEGIN");
    await within.callMany("notify", [{ id: "a" }, { id: "b" }]);
    await run("COMMIT");
    await outbox.close();
    expect(await bodies(3)).toEqual(["a", "b", "first"]);
  });

  test("a call that fails is undone alone, and the application's transaction goes on", async () => {
    const { run, within, counts } = await application(store);
    await run("BEGIN; INSERT INTO orders VALUES ('a')");
    await expect(async () => within.call("ship", { id: "a", fail: true })).rejects.toEqual(refusal("runFailed"));
    await within.call("ship", { id: "b" });
    await run("COMMIT");
    expect(await counts()).toEqual([1, 1, 1, 1]);
  });

  test("outside a transaction, each call is one", async () => {
    const { within, counts } = await application(store);
    await expect(async () => within.call("ship", { id: "a", fail: true })).rejects.toEqual(refusal("runFailed"));
    await within.call("ship", { id: "b" });
    expect(await counts()).toEqual([0, 1, 1, 1]);
  });

  test("a handle to another database is refused, also when that one has an outbox", async () => {
    const { outbox } = await application(store);
    const other = await outboxOn(store, { pack });
    for (const dsn of [await store.create(), other.database]) {
      const { handle } = await connect(store, dsn);
      await expect(async () => outbox.within(handle).call("put", { id: "a" })).rejects.toEqual(
        refusal("misuse", "within()"),
      );
    }
    expect(await other.call("parcels")).toEqual([]);
  });

  test("what is not the driver's handle is refused, and so is a call after close", async () => {
    const { outbox, within } = await application(store);
    for (const wrong of [
      undefined,
      {},
      new pg.Pool(),
      store.name === "sqlite" ? new pg.Client() : handleOf(":memory:"),
    ]) {
      expect(() => outbox.within(wrong)).toThrow(refusal("misuse", "within() needs"));
    }
    await outbox.close();
    await expect(async () => within.call("put", { id: "a" })).rejects.toEqual(refusal("misuse", "closed"));
  });
});

describe("better-sqlite3", () => {
  test("calls are synchronous, and commit or roll back with db.transaction", async () => {
    const { outbox, handle: db, bodies, counts } = await application(sqlite);
    const ship = db.transaction((id, fail) => {
      db.prepare("INSERT INTO orders VALUES (?)").run(id);
      const receipt = outbox.within(db).call("ship", { id });
      if (fail) throw new Error("mine");
      return receipt;
    });
    expect(() => ship("a", true)).toThrow("mine");
    expect(ship("b")).toEqual({ id: "b", status: "pending" });
    expect(await counts()).toEqual([1, 1, 1, 1]);
    await outbox.start();
    expect(await bodies(2)).toEqual(["after b", "b"]);
  });

  test("a handle through a link, with integers as BigInt, gives the same rows", async () => {
    const { outbox } = await application(sqlite);
    const link = join(folderWith(), "link.db");
    symlinkSync(outbox.database, link);
    const within = outbox.within(handleOf(link).defaultSafeIntegers(true));
    const row = within.call("put", { id: "a", n: 7, label: "é" });
    expect(within.call("parcels")).toEqual([row]);
  });
});

describe.skipIf(!postgres)("pg", () => {
  test("an early transaction that commits after a later one was delivered is delivered too", async () => {
    const { outbox, run, within, bodies } = await application(postgres);
    await outbox.start();
    await run("BEGIN");
    await within.call("ship", { id: "early" });
    await outbox.call("ship", { id: "late" });
    expect(await bodies(2)).toEqual(["after late", "late"]);
    await eventually(async () => (await outbox.operations.status()).counts.sent === 2);
    await run("COMMIT");
    expect(await bodies(4)).toEqual(["after early", "after late", "early", "late"]);
  });

  test("the client's own settings and parsers do not change a row", async () => {
    const { handle, run, within } = await application(postgres);
    handle.setTypeParser(20, BigInt);
    await run("SET bytea_output = escape");
    const row = await within.call("put", { id: "a", n: 7, label: "\\x41 \\101 é\0" });
    expect(await within.call("parcels")).toEqual([row]);
  });

  test("calls made at once on one client do not undo each other", async () => {
    const { run, within, counts } = await application(postgres);
    await run("BEGIN");
    await Promise.allSettled(["a", "b", "c"].map((id) => within.call("ship", { id, fail: id === "b" })));
    await run("COMMIT");
    expect(await counts()).toEqual([0, 2, 2, 2]);
  });

  test("a schema of its own is another database", async () => {
    const { outbox, handle, run } = await application(postgres);
    await run("CREATE SCHEMA tenant");
    const tenant = await outboxOn(postgres, { pack, database: `${outbox.database}?options=-c%20search_path%3Dtenant` });
    await tenant.call("put", { id: "a" });
    expect(await outbox.call("parcels")).toEqual([]);
    await expect(tenant.within(handle).call("put", { id: "b" })).rejects.toEqual(refusal("misuse", "schema"));
  });
});
