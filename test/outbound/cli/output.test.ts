import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { cliOn } from "../../support/cli.ts";
import { outboxOn, webhook } from "../../support/outbox.ts";
import { startReceiver } from "../../support/receiver.ts";
import { sqlite } from "../../support/stores.ts";

const HOSTILE = "a\u001b[2J\u001b]0;title\u0007\u009b31m\u202eb\u2066\rc\u007f\nforged";
const ACTIVE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/u;

async function withManyRows() {
  const outbox = await outboxOn(sqlite);
  const rows = Array.from({ length: 3000 }, (_, index) => webhook(`r${index}`, `https://a.example/${"x".repeat(200)}`));
  await outbox.callMany("stageOutboundRequest", rows);
  return await cliOn(sqlite, { database: outbox.database });
}

test("no text of a receiver or a caller reaches the terminal as control characters", async () => {
  const receiver = await startReceiver({ status: 503, body: HOSTILE });
  onTestFinished(receiver.close);
  const env = { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url, MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS: 600 };
  const cli = await cliOn(sqlite, { env: { ...env, MEMQL_LOG_LEVEL: "info" } });
  const row = webhook("a", receiver.url, { body: HOSTILE, requestedBy: HOSTILE });
  await cli.json(["call", "stageOutboundRequest", "--args", JSON.stringify(row)]);

  const query = ["call", 'outboundRequestById(requestId: "a")'];
  for (const args of [["drain"], ["show", "a"], ["list"], ["status"], ["doctor"], ["retry", HOSTILE], query]) {
    const { stdout, stderr } = await cli.run(args);
    expect(stdout + stderr, args[0]).not.toMatch(ACTIVE);
    expect(stdout + stderr, args[0]).not.toMatch(/^forged/m);
  }
  expect((await cli.run(["show", "a"])).stdout).toContain("a\\u001b[2J");
  const { stdout } = await cli.run(["show", "a", "--json"]);
  expect(stdout).not.toMatch(ACTIVE);
  expect(JSON.parse(stdout).body).toBe(HOSTILE);
});

test("output far larger than a pipe's buffer arrives whole", async () => {
  const cli = await withManyRows();
  expect(new Set((await cli.json(["list", "--all", "--json"])).map(({ id }) => id)).size).toBe(3000);
  expect((await cli.run(["list", "--limit", "1200"])).stdout.split("\n")).toHaveLength(1202);
});

test("a reader that closes the pipe ends the command quietly", async () => {
  const { child, ended } = (await withManyRows()).start(["list", "--all", "--json"]);
  await once(child.stdout, "data");
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0, stderr: "" });
});
