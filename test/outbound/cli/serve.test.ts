import { describe, expect, onTestFinished, test } from "vitest";
import { cliOn } from "../../support/cli.ts";
import { webhook } from "../../support/outbox.ts";
import { startReceiver } from "../../support/receiver.ts";
import { sqlite, stores } from "../../support/stores.ts";

async function setUp(store, script, env = {}) {
  const receiver = await startReceiver(script);
  onTestFinished(receiver.close);
  const cli = await cliOn(store, { env: { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url, ...env } });
  const stage = (id, more?) =>
    cli.json(["call", "stageOutboundRequest", "--args", JSON.stringify(webhook(id, `${receiver.url}/${id}`, more))]);
  return { receiver, cli, stage };
}

describe.each(stores)("$name", (store) => {
  test.each([
    ["serve", "SIGTERM"],
    ["serve", "SIGINT"],
    ["drain", "SIGTERM"],
  ] as const)("%s finishes and stamps a running attempt after %s, and exits 0", async (command, signal) => {
    let answer;
    const held = new Promise<number>((resolve) => (answer = resolve));
    const { receiver, cli, stage } = await setUp(store, () => held, { MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS: 50 });
    await stage("a");
    const node = cli.start([command], { env: { MEMQL_LOG_LEVEL: "info" } });
    await receiver.waitFor(1);
    node.child.kill(signal);
    await node.waitFor(/stopping/);
    node.child.kill(signal);
    answer(200);
    expect(await node.ended).toMatchObject({ code: 0 });
    expect(await cli.json(["status", "--json"])).toMatchObject({ counts: { sent: 1 }, nodes: [] });
  });

  test("drain delivers what is due, counts the outcomes, and says what it cannot deliver", async () => {
    const script = ({ url }) => Number(url.slice(1));
    const { cli, stage } = await setUp(store, script, { MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS: 600 });
    await stage("200");
    await Promise.all([stage("400"), stage("503"), stage("mail", { medium: "email", target: "a@b.example" })]);
    const { code, stdout, stderr } = await cli.run(["drain"], { env: { MEMQL_OUTBOUND_STARTUP_DELAY_SECONDS: "600" } });
    expect([code, stdout]).toEqual([0, "1 sent, 1 retrying, 1 failed, 0 inDoubt\n"]);
    expect(stderr).toMatch(/^warning: 1 row waiting: no live node delivers email; .*EMAIL_ALLOWLIST set\n$/);
  });
});

test("serve logs its URL and its startup delay, and sends nothing before that", async () => {
  const { receiver, cli, stage } = await setUp(sqlite, 200, { MEMQL_OUTBOUND_STARTUP_DELAY_SECONDS: 600 });
  const node = await cli.serve();
  await stage("a");
  expect(node.output.stderr).toContain("the first delivery is in 600 s");
  expect((await fetch(`${node.url}/healthz`)).status).toBe(200);
  expect(await node.kill()).toMatchObject({ code: 0, stdout: "" });
  expect(receiver.requests).toEqual([]);
});

test("serve with HTTP off delivers a row that another process stages", async () => {
  const { receiver, cli, stage } = await setUp(sqlite, 200, { MEMQL_HTTP_ADDRESS: "off" });
  expect((await cli.serve()).url).toBeUndefined();
  await stage("a");
  expect(await receiver.waitFor(1)).toMatchObject([{ url: "/a" }]);
});

test("serve on a port that is taken ends with 2 and claims nothing", async () => {
  const { receiver, cli, stage } = await setUp(sqlite, 200);
  await stage("a");
  const { code, stderr } = await cli.run(["serve"], { env: { MEMQL_HTTP_ADDRESS: `127.0.0.1:${receiver.port}` } });
  expect([code, stderr]).toEqual([2, expect.stringContaining("MEMQL_HTTP_ADDRESS")]);
  expect(await cli.json(["show", "a", "--json"])).toMatchObject({ status: "pending", attempts: 0 });
});
