import { existsSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { cliOn } from "../../support/cli.ts";
import { eventually, outboxOn, webhook } from "../../support/outbox.ts";
import { startReceiver } from "../../support/receiver.ts";
import { folderWith, sqlite, stores } from "../../support/stores.ts";

const FRAGILE = `
@trigger(event="node.created", concept="v1:platform:outboundRequest")
automation audit { return var("AUDITOR") }
`;

/** Rows `sent`, `bad1` and `bad2` (failed), `later` (pending), and one in doubt. */
async function withRows(store) {
  const receiver = await startReceiver(({ url }) => ({ "/sent": 200, "/tax": "reset" as const })[url] ?? 400);
  onTestFinished(receiver.close);
  const pack = `channel tax {\n medium: "webhook"\n address: "${receiver.url}/tax"\n}`;
  const setup = { pack, env: { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url } };
  const outbox = await outboxOn(store, setup);
  for (const id of ["sent", "bad1", "bad2"])
    await outbox.call("stageOutboundRequest", webhook(id, `${receiver.url}/${id}`));
  await outbox.call("stageOutboundRequest", webhook("later", receiver.url, { notBefore: "2100-01-01T00:00:00Z" }));
  const doubted = await outbox.call("enqueueOutbound", { channel: "tax", idempotencyKey: "k", body: "{}" });
  await outbox.drain();
  const cli = await cliOn(store, { ...setup, database: outbox.database });
  return { cli, outbox, doubted: doubted.id, counts: async () => (await outbox.operations.status()).counts };
}

describe.each(stores)("$name", (store) => {
  test("status, list and show, for people and for programs", async () => {
    const { cli, doubted } = await withRows(store);
    const ids = async (...args) => (await cli.json(["list", "--json", ...args])).map(({ id }) => id);
    expect((await cli.json(["status", "--json"])).counts).toMatchObject({ sent: 1, failed: 2, pending: 1, inDoubt: 1 });
    const { stdout } = await cli.run(["status"]);
    expect(stdout).toMatch(/^failed +2$/m);
    expect(stdout).toContain("waiting: no live node delivers webhook");
    expect(stdout).toContain("1 row in doubt");

    expect(await ids("--error-class", "rejected", "--since", "1h")).toEqual(["bad2", "bad1"]);
    expect(await ids("--channel", "tax")).toEqual([doubted]);
    expect(await ids("--since", "2100-01-01")).toEqual([]);
    expect(await cli.json(["list", "--json", "--search", "sent"])).toEqual([
      expect.not.objectContaining({ body: expect.anything() }),
    ]);
    expect(await cli.run(["list", "--status", "failed", "--limit", "1"])).toMatchObject({
      stdout: expect.stringMatching(/^ID +STATUS.*\nbad2 +failed +1 .*400.*\n$/),
      stderr: "There are more rows: raise --limit, or add --all.\n",
    });

    const card = await cli.json(["show", "bad1", "--json"]);
    expect(card).toMatchObject({ body: '{"id":"bad1"}', attemptLog: [{ responseStatus: 400, outcome: "failed" }] });
    expect((await cli.run(["show", "bad1"])).stdout).toMatch(
      /^1 +attempt .* 400 +failed.*\n\nBODY\n {2}\{"id":"bad1"\}$/m,
    );
  });

  test("retry, cancel and resolve change the rows that they may, and say why not the others", async () => {
    const { cli, outbox, doubted, counts } = await withRows(store);
    expect(await cli.run(["retry", "bad1", "sent", doubted, "nope", "--note", "fixed the receiver"])).toMatchObject({
      code: 1,
      stdout: "requeued 1 row\n",
      stderr: expect.stringMatching(/has been delivered.*\n.*may have arrived.*\n.*no outbound row/),
    });
    expect((await outbox.operations.show("bad1")).attemptLog.at(-1).detail).toContain("fixed the receiver");
    expect(await cli.json(["cancel", "--status", "pending", "--json"])).toEqual({
      changed: 2,
      refused: 0,
      reasons: [],
    });
    expect(await cli.run(["resolve", "--channel", "tax", "--as", "sent"])).toMatchObject({
      code: 0,
      stdout: "resolved 1 row\n",
    });
    expect(await counts()).toMatchObject({ sent: 2, failed: 1, cancelled: 2, inDoubt: 0 });
  });

  test("a retry by filter brings a cancelled row back only when it asks for that status", async () => {
    const { cli, outbox, counts } = await withRows(store);
    await outbox.operations.cancel({ ids: ["later"] });
    await cli.json(["retry", "--since", "1h", "--json"]);
    expect(await counts()).toMatchObject({ pending: 2, cancelled: 1 });
    await cli.json(["retry", "--status", "cancelled", "--json"]);
    expect(await counts()).toMatchObject({ pending: 3, cancelled: 0 });
  });

  test("purge removes only completed rows that are old enough", async () => {
    const { cli, counts } = await withRows(store);
    const purge = (days, ...args) => cli.run(["purge", "--older-than-days", days, ...args]);
    expect(await purge("1")).toMatchObject({ code: 0, stdout: "purged 0 rows\n" });
    expect(await purge("0", "bad1", "later")).toMatchObject({ code: 1, stdout: "purged 1 row\n" });
    expect((await purge("0", "--status", "failed", "--json")).stdout).toBe('{"purged":1}\n');
    expect((await purge("0")).stdout).toBe("purged 1 row\n");
    expect(await counts()).toMatchObject({ sent: 0, failed: 0, pending: 1, inDoubt: 1 });
  });

  test("parked runs are listed, discarded and run again", async () => {
    const outbox = await outboxOn(store, { pack: FRAGILE });
    await outbox.callMany(
      "stageOutboundRequest",
      ["a", "b"].map((id) => webhook(id, "https://a.example/")),
    );
    await outbox.start();
    await eventually(async () => (await outbox.operations.status()).parkedRuns === 2);
    await outbox.close();
    const cli = await cliOn(store, { pack: FRAGILE, database: outbox.database, env: { MEMQL_VAR_AUDITOR: "x" } });

    expect((await cli.run(["runs", "list"])).stdout).toMatch(/^\d+ +audit +a .*MEMQL_VAR_AUDITOR/m);
    const [first] = await cli.json(["runs", "list", "--json"]);
    expect(await cli.run(["runs", "discard", String(first.id), "999"])).toMatchObject({
      code: 1,
      stdout: "discarded 1 run\n",
    });
    expect(await cli.json(["runs", "retry", "--all", "--json"])).toEqual({ changed: 1 });
    await cli.json(["drain", "--json"]);
    expect(await cli.json(["status", "--json"])).toMatchObject({ parkedRuns: 0, subscriptions: [{ waiting: 0 }] });
  });

  test("a subscription is removed only once no live node serves it, and local packs do not bring it back", async () => {
    const outbox = await outboxOn(store, { pack: FRAGILE });
    const cli = await cliOn(store, { pack: FRAGILE, database: outbox.database });
    await outbox.start();
    expect(await cli.run(["subscriptions", "remove", "audit"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("live node"),
    });
    await outbox.close();
    await cli.json(["call", "stageOutboundRequest", "--args", JSON.stringify(webhook("a", "https://a.example/"))]);
    expect((await cli.run(["status"])).stdout).toContain("1 event waiting: no live node runs the automation audit");
    expect((await cli.run(["subscriptions", "list"])).stdout).toMatch(/^audit +node.created .* 1 +no$/m);
    expect((await cli.run(["subscriptions", "remove", "audit"])).stdout).toBe("removed audit, with 1 waiting event\n");
    expect(await cli.json(["subscriptions", "list", "--json"])).toEqual([]);
  });

  test("an operator's command sets up no outbox where there is none", async () => {
    const cli = await cliOn(store);
    for (const args of [["status"], ["list"], ["show", "a"], ["retry", "a"]]) {
      expect(await cli.run(args)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("no outbox") });
    }
    expect((await cli.run(["doctor"])).stdout).toContain("no outbox");
    expect(existsSync(cli.database)).toBe(false);
    await expect(store.query(cli.database, "SELECT 1 FROM memql_formats")).rejects.toThrow("memql_formats");
  });
});

test("a broken pack does not keep an operator from the rows", async () => {
  const { cli } = await withRows(sqlite);
  const env = { MEMQL_PACKS: folderWith({ "app/app.memql": "concept {" }) };
  expect(await cli.run(["retry", "bad1"], { env })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("without the packs"),
  });
});
