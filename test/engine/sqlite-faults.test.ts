import Database from "better-sqlite3";
import { expect, onTestFinished, test, vi } from "vitest";
import { LOCK_WAIT_MS } from "../../engine/store.ts";
import { optionsFor, outboxOn, webhook } from "../support/outbox.ts";
import { sqlite } from "../support/stores.ts";
import { BANK, balances, idsOf, refusal, runModule } from "./support.ts";

/** The call's outcome once it has waited for a lock as long as it may. */
async function afterTheWait(call: () => Promise<unknown>) {
  vi.useFakeTimers({ toFake: ["performance", "setTimeout", "clearTimeout"] });
  let outcome;
  call().then(
    () => (outcome = "done"),
    (error) => (outcome = error),
  );
  while (!outcome) await vi.advanceTimersByTimeAsync(LOCK_WAIT_MS / 10);
  vi.useRealTimers();
  return outcome;
}

test("while the file is locked, reads go on and a write gets a retryable error", async () => {
  const outbox = await outboxOn(sqlite, { pack: BANK });
  const deposit = () => outbox.call("deposit", { id: "a", amount: 1 });
  const other = new Database(outbox.database).exec("BEGIN IMMEDIATE");
  expect(await afterTheWait(deposit)).toMatchObject({ retryable: true, message: expect.stringContaining("is locked") });
  const patient = deposit();
  expect(await balances(outbox)).toEqual({});
  other.close();
  await patient;
  expect(await balances(outbox)).toEqual({ a: 1 });
});

test("outbox.call inside a transaction's callback is told to use tx.call", async () => {
  const outbox = await outboxOn(sqlite, { pack: BANK });
  const args = { id: "a", amount: 1 };
  const outcome = await afterTheWait(() => outbox.transaction(() => outbox.call("deposit", args)));
  expect(outcome).toEqual(refusal("databaseUnavailable", "use tx.call"));
  expect((await outbox.call("deposit", args)).balance).toBe(1);
});

test("on a full disk the caller gets a clear error, and all that was acknowledged is kept", async () => {
  const options = await optionsFor(sqlite);
  const code = `
    import { open } from "memql-outbound";
    const outbox = await open(${JSON.stringify(options)});
    const row = { medium: "webhook", target: "https://a.example", body: "x".repeat(100_000) };
    const acknowledged = [];
    try {
      for (let n = 0; n < 500; n++) acknowledged.push((await outbox.call("stageOutboundRequest", { ...row, requestId: "" + n })).id);
    } catch ({ code, message }) {
      console.log(JSON.stringify({ acknowledged, code, message, counts: (await outbox.operations.status()).counts }));
    }`;
  const { acknowledged, counts, ...error } = JSON.parse((await runModule(code, { shell: "ulimit -f 4000" })).stdout);
  expect(error).toEqual(refusal("databaseUnavailable", "free disk space"));
  expect(counts.pending).toBe(acknowledged.length);
  expect(counts.pending).toBeGreaterThan(0);

  const outbox = await outboxOn(sqlite, { database: options.database });
  expect(idsOf((await outbox.operations.list({}, { limit: 1000 })).items).reverse()).toEqual(acknowledged);
  expect(await sqlite.query(options.database, "PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
});

test("a callback that catches a full disk commits no half of a call, and the outbox recovers", async () => {
  const pragma = vi.spyOn(Database.prototype, "pragma");
  onTestFinished(() => pragma.mockRestore());
  const outbox = await outboxOn(sqlite);
  const [writer] = pragma.mock.contexts;
  // With a trigger, SQLite undoes the failed statement alone and keeps the transaction open.
  writer.exec(`CREATE TRIGGER audit AFTER INSERT ON memql_platform__outboundRequest__body
    BEGIN SELECT RAISE(ABORT, 'empty') WHERE new.value IS NULL; END`);
  writer.pragma(`max_page_count = ${writer.pragma("page_count", { simple: true }) + 10}`);
  const large = webhook("a", "https://a.example", { body: "x".repeat(200_000) });
  const swallowing = outbox.transaction((tx) => tx.call("stageOutboundRequest", large).catch(() => {}));
  await expect(swallowing).rejects.toEqual(refusal("databaseUnavailable", "free disk space"));
  expect((await outbox.operations.list()).items).toEqual([]);

  writer.pragma("max_page_count = 100000");
  await outbox.call("stageOutboundRequest", large);
  expect((await outbox.operations.show("a")).body).toBe(large.body);
});
