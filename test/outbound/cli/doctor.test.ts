import { describe, expect, onTestFinished, test } from "vitest";
import { cliOn } from "../../support/cli.ts";
import { outboxOn, webhook } from "../../support/outbox.ts";
import { startSmtp } from "../../support/smtp.ts";
import { sqlite, stores } from "../../support/stores.ts";

const PACK = `channel tax {
  medium: "webhook"
  address: "https://tax.example"
  auth: "bearer"
  credential: "TAX"
}`;

async function examine(cli, env = {}) {
  const { code, stdout, stderr } = await cli.run(["doctor", "--json"], { env });
  const { ok, findings } = JSON.parse(stdout);
  const at = (wanted) =>
    findings.filter(({ level }) => level === wanted).map(({ area, message }) => `${area}: ${message}`);
  return { code, ok, problems: at("problem"), warnings: at("warning"), good: at("ok"), text: stdout + stderr };
}

describe.each(stores)("$name", (store) => {
  test("doctor names each medium, channel and agent that no live node serves", async () => {
    const writer = await outboxOn(store, { pack: PACK });
    const { database } = writer;
    const later = { notBefore: "2100-01-01T00:00:00Z" };
    await writer.call("saveOutboundConnection", { code: "plant", address: "https://erp.example", agentTag: "oslo" });
    await writer.call("stageOutboundRequest", webhook("a", "a@b.example", { medium: "email", ...later }));
    await writer.call("enqueueOutbound", { channel: "tax", idempotencyKey: "1", body: "{}", ...later });
    await writer.call("enqueueOutbound", { channel: "tax", idempotencyKey: "2", body: "{}", connection: "plant" });
    const env = { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: "https://hooks.example" };
    await (await outboxOn(store, { database, env })).start();

    const { code, ok, problems } = await examine(await cliOn(store, { database, env }));
    expect([code, ok]).toEqual([1, false]);
    expect(problems.sort()).toEqual([
      expect.stringContaining("no live agent with the tag oslo"),
      expect.stringContaining("no live node delivers email"),
      expect.stringContaining("has the channel tax"),
    ]);
  });
});

test("doctor tries the mail login and the credentials, sends nothing and shows no secret", async () => {
  const smtp = await startSmtp({ login: { username: "app", password: "right-password" } });
  onTestFinished(smtp.close);
  const cli = await cliOn(sqlite, { pack: PACK, env: { ...smtp.env, MEMQL_OUTBOUND_EMAIL_ALLOWLIST: "b.example" } });

  const well = await examine(cli, { MEMQL_OUTBOUND_CREDENTIAL_TAX: "tax-token", MEMQL_PAKS: "x" });
  expect(well).toMatchObject({ code: 0, ok: true, problems: [] });
  expect(well.good).toEqual(
    expect.arrayContaining(["mail: the smtp login works", "credentials: channel tax: TAX is set"]),
  );
  expect(well.warnings).toContainEqual(expect.stringContaining("MEMQL_PACKS"));

  const ill = await examine(cli, { MEMQL_EMAIL_SMTP_PASSWORD: "wrong-password" });
  expect(ill.problems).toEqual([expect.stringMatching(/^mail: .*535/), expect.stringMatching(/^credentials: .*TAX/)]);
  expect(well.text + ill.text).not.toMatch(/-password|tax-token/);
  expect(smtp.mails).toEqual([]);
});

test("doctor reports bad settings with 2, and goes on after a broken pack", async () => {
  const cli = await cliOn(sqlite, { pack: "concept note { text strng }" });
  expect(await examine(cli, { MEMQL_OUTBOUND_POLL_SECONDS: "soon", MEMQL_HTTP_ADDRESS: "here" })).toMatchObject({
    code: 2,
    problems: [expect.stringContaining("MEMQL_HTTP_ADDRESS"), expect.stringContaining("POLL_SECONDS")],
  });
  expect((await cli.run(["doctor"])).stdout).toMatch(/^problem +packs .*app.memql:1:21: .*\nwarning +database /m);
});
