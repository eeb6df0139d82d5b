import { expect, test } from "vitest";
import { StoreLedger } from "../../../outbound/worker/store-ledger.ts";
import { runtimeOn, webhook } from "../../support/outbox.ts";
import { postgres } from "../../support/stores.ts";
import { numbered } from "./support.ts";

const BATCH = 300;
const outcome = { kind: "attempt", report: { verdict: { kind: "sent" }, unreachable: false }, bodySha256: "00" };

test.skipIf(!postgres).each([
  ["stamp", "memql_outbound_log", { sent: 0, sending: 2 * BATCH }],
  ["claim", "memql_guards", { sent: BATCH, sending: 0 }],
])("when only the %s of a large exchange fails, its repeat loses and doubles nothing", async (_, table, between) => {
  const runtime = await runtimeOn(postgres);
  const { platform, settings, operations } = runtime;
  const ids = numbered("r", 2 * BATCH);
  await Promise.all(ids.map((id) => runtime.call("stageOutboundRequest", webhook(id, "https://a.example"))));
  const ledger = new StoreLedger({ ...platform, settings, media: ["webhook"], addressHash() {} }, () => {});
  const [[queue]] = await ledger.scan();
  const wants = [{ queue, count: BATCH, ahead: 0, limits: {} }];
  const sent = ({ supplies }) =>
    supplies[0].claims.map(({ ticket }) => ({ ticket, outcome, startedAt: performance.now(), durationMs: 0 }));
  const results = sent(await ledger.exchange([], wants));

  await postgres.query(
    settings.database,
    `CREATE FUNCTION no_room() RETURNS trigger AS 'BEGIN RAISE disk_full; END' LANGUAGE plpgsql;
     CREATE TRIGGER no_room BEFORE INSERT ON ${table} EXECUTE FUNCTION no_room()`,
  );
  await expect(ledger.exchange(results, wants)).rejects.toMatchObject({ code: "databaseUnavailable" });
  expect((await operations.status()).counts).toMatchObject(between);

  await postgres.query(settings.database, "DROP FUNCTION no_room CASCADE");
  await ledger.exchange(results, []);
  expect((await operations.status()).counts).toMatchObject({ sent: BATCH, sending: 0, pending: BATCH });
  await ledger.exchange(sent(await ledger.exchange([], wants)), []);
  for (const id of [ids[0], ids.at(-1)]) {
    expect(await operations.show(id)).toMatchObject({ status: "sent", attempts: 1, attemptLog: [{ outcome: "sent" }] });
  }
});
