import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { MemqlError, open } from "../../outbound/index.ts";
import { BANK, balances, range, refusal, root } from "../engine/support.ts";
import { receiving } from "../support/courier.ts";
import { eventually, optionsFor, outboxOn } from "../support/outbox.ts";
import { freePort } from "../support/postgres.ts";
import { folderWith, postgres, sqlite, stores } from "../support/stores.ts";

describe.each(stores)("$name", (store) => {
  test("the shop ships an order, tells the receiver once, and marks the order notified", async () => {
    const receiver = await receiving(200);
    const text = readFileSync(join(root, "packs/shop/orders.memql"), "utf8");
    const outbox = await outboxOn(store, {
      packs: { "shop/orders.memql": text.replace("https://hooks.internal.example", receiver.url) },
      env: { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url },
    });
    await outbox.start();
    await outbox.call("placeOrder", { orderId: "A-1", email: "ada@example.com", total: 40 });
    await outbox.call("setOrderStatus", { orderId: "A-1", status: "shipped" });
    await eventually(async () => (await outbox.call("ordersByStatus", { status: "notified" })).length === 1);
    await outbox.call("notifyShipped", { orderId: "A-1" });
    await outbox.drain();
    expect(receiver.requests.map(({ url, body }) => [url, `${body}`])).toEqual([
      ["/notify", '{"type":"order.shipped","orderId":"A-1"}'],
    ]);
  });

  test("close waits for what has begun, and later calls are refused", async () => {
    const outbox = await outboxOn(store, { pack: BANK });
    const begun = [
      outbox.call("deposit", { id: "a", amount: 1 }),
      ...range(30).map(() => outbox.call("accounts")),
      ...range(15).map((n) =>
        outbox.transaction(async (tx) => {
          await nextTurn();
          await tx.call("setBalance", { id: `t${n}`, balance: 1 });
        }),
      ),
    ];
    await Promise.all([outbox.close(), outbox.close(), ...begun]);
    const { call, transaction, start, drain } = outbox;
    for (const late of [
      () => call("accounts"),
      () => call("deposit", { id: "a", amount: 1 }),
      () => transaction(() => {}),
      start,
      drain,
    ]) {
      await expect(late()).rejects.toEqual(refusal("misuse", "closed"));
    }
    expect(Object.keys(await balances(await outboxOn(store, { pack: BANK, database: outbox.database })))).toHaveLength(
      16,
    );
  });
});

test.each([
  [{ databse: "app.db" }, "not databse"],
  [{ database: {} }, "database of open must be of type string"],
  ["app.db", "open takes options"],
])("open refuses the options %j", async (options, message) => {
  expect(await open(options).catch((cause) => cause)).toEqual(refusal("misuse", message));
});

describe("a database that cannot be opened", () => {
  async function refused(database: string) {
    const error = await open(await optionsFor(sqlite, { database })).catch((cause) => cause);
    expect(error).toBeInstanceOf(MemqlError);
    expect(error.message).toContain("MEMQL_DATABASE_DSN");
    expect(`${error.stack} ${error.cause?.stack} ${JSON.stringify(error)}`).not.toMatch(/s3cr|3t9/);
    return error;
  }

  test("an unreachable server is named, without the password", async () => {
    const place = `127.0.0.1:${await freePort()}/app`;
    for (const dsn of [`postgres://ada:s3cr3t9@${place}`, `postgresql://ada@${place}?password=s3cr3t9`]) {
      expect(await refused(dsn)).toEqual(refusal("databaseUnavailable", `at ${place}: connect ECONNREFUSED`));
    }
    expect(await refused(`postgres://ada:s3cr3t9@/app?host=${folderWith()}`)).toEqual(
      refusal("databaseUnavailable", "ENOENT"),
    );
  });

  test.each([
    "postgres://ada:s3cr/3t9@127.0.0.1/app",
    "postgres://ada:s3cr#3t9@127.0.0.1/app",
    "postgress://ada:s3cr3t9@127.0.0.1/app",
    "postgres:/ada:s3cr3t9@127.0.0.1/app",
    "ada:s3cr3t9@127.0.0.1/app",
    "host=127.0.0.1 password=s3cr3t9",
    ":memory:",
  ])("%s is refused, and does not become a file", async (dsn) => {
    expect((await refused(dsn)).code).toBe("invalidSetting");
    expect(existsSync(dsn)).toBe(false);
  });

  test.skipIf(!postgres)("a database that the server does not have is named", async () => {
    const dsn = Object.assign(new URL(await postgres.create()), { pathname: "missing" });
    dsn.password ||= "s3cr3t9";
    expect(await refused(dsn.href)).toEqual(refusal("invalidSetting", '"missing" does not exist'));
  });

  test("a missing folder, and a file that is no database, are named", async () => {
    const folder = folderWith({
      "notes.txt": "These are somebody's notes, and long enough to have a header. ".repeat(3),
    });
    expect(await refused(join(folder, "no/app.db"))).toEqual(refusal("invalidSetting", "directory does not exist"));
    expect(await refused(join(folder, "notes.txt"))).toEqual(refusal("invalidSetting", "not a database"));
  });
});
