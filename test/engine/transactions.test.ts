import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { BatchError } from "../../outbound/index.ts";
import { eventually, outboxOn } from "../support/outbox.ts";
import { postgres, stores } from "../support/stores.ts";
import { BANK, balances, blocked, clientOf, range, refusal } from "./support.ts";

const pack = BANK;

describe.each(stores)("$name", (store) => {
  async function twoNodes() {
    const first = await outboxOn(store, { pack });
    return [first, await outboxOn(store, { pack, database: first.database })];
  }

  test("concurrent calls share a commit, in order, and one that fails takes no other with it", async () => {
    const outbox = await outboxOn(store, { pack });
    const settled = await Promise.allSettled([
      outbox.call("setBalance", { id: "a", balance: 1 }),
      outbox.call("setBalance", { id: "a", balance: 5 }),
      outbox.call("transfer", { from: "a", to: "lost", amount: 6 }),
      outbox.callMany("setBalance", [
        { id: "lost too", balance: 1 },
        { id: "x", balance: -1 },
      ]),
      outbox.call("transfer", { from: "a", to: "b", amount: 2 }),
    ]);
    expect(settled.map(({ reason }) => reason?.code)).toEqual([
      undefined,
      undefined,
      "invalidArgument",
      "invalidArgument",
      undefined,
    ]);
    expect(await balances(outbox)).toEqual({ a: 3, b: 2 });
    expect(new Set((await outbox.call("accounts")).map(({ createdAt }) => createdAt)).size).toBe(1);
  });

  test("callMany is all or nothing, and names the call that failed", async () => {
    const outbox = await outboxOn(store, { pack });
    const each = range(2500).map((n) => ({ id: `${n}`, balance: n }));
    for (const balance of [-1, "one"]) {
      const error = await outbox.callMany("setBalance", each.with(2100, { id: "x", balance })).catch((cause) => cause);
      expect(error).toBeInstanceOf(BatchError);
      expect(error).toMatchObject({
        code: "invalidArgument",
        index: 2100,
        message: expect.stringMatching(/^call 2101: /),
      });
    }
    expect(await outbox.call("accountCount")).toBe(0);
    expect(await outbox.callMany("setBalance", each)).toMatchObject(each);
    expect(await outbox.callMany("setBalance", [])).toEqual([]);
    await expect(outbox.callMany("setBalance", each[0])).rejects.toEqual(refusal("invalidArgument", "array"));
  });

  test("a transaction sees its own writes, hides them until it commits, and survives a refused call", async () => {
    const outbox = await outboxOn(store, { pack });
    const result = await outbox.transaction(async (tx) => {
      await Promise.all(range(3).map(() => tx.call("deposit", { id: "a", amount: 1 })));
      await expect(tx.call("transfer", { from: "a", to: "b", amount: 9 })).rejects.toEqual(refusal("invalidArgument"));
      return [await balances(tx), await balances(outbox)];
    });
    expect([...result, await balances(outbox)]).toEqual([{ a: 3 }, {}, { a: 3 }]);
  });

  test("a callback that throws rolls back, and its tx is of no use afterwards", async () => {
    const outbox = await outboxOn(store, { pack });
    const mine = new Error("mine");
    let kept;
    const failing = outbox.transaction((tx) => {
      kept = tx;
      tx.call("deposit", { id: "a", amount: 1 });
      throw mine;
    });
    await expect(failing).rejects.toBe(mine);
    await expect(kept.call("deposit", { id: "a", amount: 1 })).rejects.toEqual(refusal("misuse", "has ended"));
    expect(await balances(outbox)).toEqual({});
  });

  test("an unbroken stream of transactions does not starve a plain call", async () => {
    const outbox = await outboxOn(store, { pack });
    let done = false;
    const streams = range(4).map(async () => {
      while (!done) await outbox.transaction(() => nextTurn());
    });
    await outbox.call("deposit", { id: "a", amount: 1 }).finally(() => (done = true));
    await Promise.all(streams);
    expect(await balances(outbox)).toEqual({ a: 1 });
  });

  test("runs that read and then write lose no update, from a row that does not exist yet", async () => {
    const nodes = await twoNodes();
    const callers = range(8).map(async (caller) => {
      for (const _ of range(10)) await nodes[caller % 2].call("deposit", { id: "a", amount: 1 });
    });
    await Promise.all(callers);
    expect(await balances(nodes[0])).toEqual({ a: 80 });
  });

  test.each([
    ["a row", "a", async (tx) => ((await tx.call("accountById", { id: "a" }))[0]?.balance ?? 0) + 1],
    ["the highest number", undefined, async (tx) => ((await tx.call("lastAccount"))[0]?.balance ?? 0) + 1],
    ["a count", undefined, async (tx) => (await tx.call("accountCount")) + 1],
  ])("transactions that read %s and then write lose no update", async (_, id, next) => {
    const nodes = await twoNodes();
    const write = async (tx) => {
      const balance = await next(tx);
      return (await tx.call("setBalance", { id: id ?? `${balance}`, balance })).balance;
    };
    const attempt = (node) =>
      node.transaction(write).catch((error) => (error.retryable ? attempt(node) : Promise.reject(error)));
    const race = () => Promise.all(range(6).map((n) => attempt(nodes[n % 2])));
    // The first race finds no row to lock, and the second finds one.
    const written = [...(await race()), ...(await race())];
    expect(written.toSorted((a, b) => a - b)).toEqual(range(12).map((n) => n + 1));
  });
});

describe.skipIf(!postgres)("a deadlock on PostgreSQL", () => {
  const moves = `${BANK}
    mutation account change { args { id string!, balance int! } update { accept { id, balance } } }
    logic add {
      args { ids []string! }
      for id in args.ids {
        found := accountById(id: id)
        change(id: id, balance: found.first().balance + 1)
      }
    }`;

  /** `victim` locks the ids in order. It waits at the gate until the rival waits for it, so it closes the circle itself. */
  async function deadlocked(victim) {
    const outbox = await outboxOn(postgres, { pack: moves });
    await outbox.callMany(
      "setBalance",
      ["a", "b"].map((id) => ({ id, balance: 0 })),
    );
    const [rival, gate] = [await clientOf(outbox.database), await clientOf(outbox.database)];
    const add = (client, id) =>
      client.query("UPDATE memql_app__account SET balance = balance + 10 WHERE id = $1", [id]);
    await outbox.call("setBalance", { id: "gate", balance: 0 });
    await gate.query("BEGIN");
    await add(gate, "gate");
    await rival.query("BEGIN; SET LOCAL deadlock_timeout = '1min'");
    await add(rival, "b");
    const outcome = victim(outbox, ["a", "gate", "b"]).catch((error) => error);
    await blocked(outbox.database);
    const crossed = add(rival, "a");
    await blocked(outbox.database, 2);
    await gate.query("ROLLBACK");
    await crossed;
    await rival.query("COMMIT");
    return { outcome: await outcome, stored: await balances(outbox) };
  }

  test("replays a run, which takes effect once", async () => {
    const { outcome, stored } = await deadlocked((outbox, ids) => outbox.call("add", { ids }));
    expect([outcome, stored]).toEqual([null, { a: 11, b: 11, gate: 1 }]);
  });

  test("never replays a callback, and commits nothing of it even if it catches the error", async () => {
    let calls = 0;
    const { outcome, stored } = await deadlocked((outbox, ids) =>
      outbox.transaction(async (tx) => {
        calls++;
        for (const id of [...ids, "a"]) await tx.call("add", { ids: [id] }).catch(() => {});
      }),
    );
    expect(outcome).toMatchObject({ code: "databaseUnavailable", retryable: true });
    expect([calls, stored]).toEqual([1, { a: 10, b: 10, gate: 0 }]);
  });
});

describe.skipIf(!postgres)("a row that an application holds on PostgreSQL", () => {
  const following = `${BANK}
    concept order { account string! }
    mutation order order { args { account string! } insert { args.account } }
    @trigger(event="node.created", concept="v1:app:order")
    automation pay { args { account string! } setBalance(id: args.account, balance: 1) }`;

  async function holding() {
    const outbox = await outboxOn(postgres, { pack: following });
    await outbox.call("setBalance", { id: "held", balance: 0 });
    const client = await clientOf(outbox.database);
    await client.query("BEGIN");
    await outbox.within(client).call("setBalance", { id: "held", balance: 10 });
    return { outbox, release: () => client.query("COMMIT") };
  }

  test("delays only the calls of a shared commit that need it", async () => {
    const { outbox, release } = await holding();
    const [first, free, second] = ["held", "free", "held"].map((id) => outbox.call("setBalance", { id, balance: 1 }));
    await free;
    await release();
    await Promise.all([first, second]);
    expect(await balances(outbox)).toEqual({ held: 1, free: 1 });
  });

  test("puts off only the automation run that needs it, and costs that run no attempt", async () => {
    const { outbox, release } = await holding();
    await outbox.callMany("order", [{ account: "held" }, { account: "free" }]);
    await outbox.start();
    await eventually(async () => (await balances(outbox)).free);
    const events = await postgres.query(outbox.database, "SELECT attempts::int, last_error FROM memql_events");
    expect(events).toEqual([{ attempts: 0, last_error: expect.stringContaining("locked") }]);
    await release();
    await eventually(async () => (await balances(outbox)).held === 1);
  });

  test("makes a schema change wait without stopping the nodes that run", async () => {
    const { outbox, release } = await holding();
    const pack = following.replace("concept account {", "concept account { note string,");
    const next = outboxOn(postgres, { pack, database: outbox.database });
    await blocked(outbox.database);
    await outbox.call("setBalance", { id: "free", balance: 1 });
    await release();
    expect(await balances(await next)).toEqual({ held: 10, free: 1 });
  });
});
