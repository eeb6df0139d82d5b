import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseServerUrl } from "../../../outbound/agent/server-url.ts";
import { AGENT_TOKENS, proxyTo, siteOn, startAgent, TOKENS } from "../../support/agent.ts";
import { makeCertificates } from "../../support/certificates.ts";
import { channelText } from "../../support/channels.ts";
import { cliOn, runCli, startCli } from "../../support/cli.ts";
import { receiving } from "../../support/courier.ts";
import { eventually } from "../../support/outbox.ts";
import { needs } from "../../support/programs.ts";
import { folderWith, sqlite } from "../../support/stores.ts";

describe("--server", () => {
  test.each([
    ["https://outbound.example", "https://outbound.example"],
    [" HTTPS://Outbound.Example:8443/memql/ ", "https://outbound.example:8443/memql"],
    ["http://localhost:8080/", "http://localhost:8080"],
    ["http://127.0.0.2:8080", "http://127.0.0.2:8080"],
    ["http://[::1]:8080", "http://[::1]:8080"],
  ])("takes %j", (text, url) => expect(parseServerUrl(text)).toBe(url));

  test.each([
    ["http://outbound.example", "plain http"],
    ["http://10.0.0.1", "plain http"],
    ["http://127.0.0.1.example", "plain http"],
    ["http://localhost.example", "plain http"],
    ["https://user:hunter2@outbound.example", "user:pass@"],
    ["https://outbound.example/?token=hunter2", "a query"],
    ["outbound.example:8080", "is not a URL"],
    ["", "is not a URL"],
  ])("refuses %j", (text, problem) => {
    expect(() => parseServerUrl(text)).toThrow(problem);
    expect(() => parseServerUrl(text)).not.toThrow("hunter2");
  });
});

test("a missing or wrong token, tag or address ends the agent with the cause", async () => {
  const { url } = await siteOn(sqlite, 200, {}, { env: { MEMQL_ADMIN_TOKEN: "the-admin-token" } });
  const cases = [
    [startAgent(url, { MEMQL_AGENT_TOKEN: "" }).ended, "MEMQL_AGENT_TOKEN is not set"],
    [startAgent(url, { MEMQL_AGENT_TOKEN: "wrong" }).ended, "not known to this node"],
    [startAgent(url, { MEMQL_AGENT_TOKEN: TOKENS.office }).ended, "the token belongs to another tag"],
    [startAgent(url, { MEMQL_AGENT_TOKEN: "the-admin-token" }).ended, "closed to the admin token"],
    [startAgent(`${url}/elsewhere`).ended, "--server must be the address"],
    [runCli(["agent", "--server", url]), "--tag"],
  ];
  for (const [ended, cause] of cases) {
    const { code, stderr } = await ended;
    expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
    expect(stderr).toMatch(/^error: .*\n$/);
  }
});

test("a redirect is not followed", async () => {
  const elsewhere = await receiving(200);
  const server = await receiving({ status: 307, headers: { location: `${elsewhere.url}/api/agent/heartbeat` } });
  const { code, stderr } = await startAgent(server.url).ended;
  expect([code, stderr, elsewhere.connections]).toEqual([2, expect.stringContaining("a redirect"), 0]);
});

test.skipIf(!needs("openssl", "an agent over https"))(
  "over https, the token goes only to a trusted server",
  async () => {
    const { ca, server } = makeCertificates();
    const site = await siteOn(sqlite);
    // It cannot speak the HTTP/2 that it prefers, so an agent that offered it would deliver nothing.
    const proxy = await proxyTo(site.url, () => undefined, { ...server, ALPNProtocols: ["h2", "http/1.1"] });
    const id = await site.enqueue();
    const doubter = startAgent(proxy.url);
    await doubter.waitFor(/certificate/);
    expect([(await doubter.kill()).code, proxy.requests]).toEqual([0, []]);
    startAgent(proxy.url, { NODE_EXTRA_CA_CERTS: join(folderWith({ "ca.pem": ca }), "ca.pem") });
    await site.reaches(id, "sent");
  },
);

test("an outage is waited out with few lines of log, from the start and later", async () => {
  const site = await siteOn(sqlite, 200, {}, { env: { MEMQL_OUTBOUND_POLL_SECONDS: 0.05 } });
  let failures = [];
  const proxy = await proxyTo(site.url, () => failures.shift());
  failures = ["reset", 502, 503, 429];
  const agent = startAgent(proxy.url);
  await site.reaches(await site.enqueue("A-1"), "sent");
  failures = ["reset", 502, 404, 403, 302];
  await eventually(() => failures.length === 0);
  await site.reaches(await site.enqueue("A-2"), "sent");
  const { code, stderr } = await agent.kill();
  expect(code).toBe(0);
  expect(stderr.match(/"level":"warn"/g).length).toBeLessThanOrEqual(4);
  expect(stderr).not.toContain(TOKENS.plant);
});

test("an agent outlives its node's restart, and ends once its token is withdrawn", async () => {
  const erp = await receiving(200);
  const cli = await cliOn(sqlite, { pack: channelText("orders", {}), env: AGENT_TOKENS });
  const first = await cli.serve();
  const again = { MEMQL_HTTP_ADDRESS: new URL(first.url).host };
  const agent = startAgent(first.url);
  await agent.waitFor(/connected/);
  expect((await first.kill()).code).toBe(0);
  await agent.waitFor(/ECONNREFUSED|no answer from/);

  await cli.json(["call", `saveOutboundConnection(code: "erp", address: "${erp.url}", agentTag: "plant")`]);
  await cli.json(["call", 'enqueueOutbound(channel: "orders", connection: "erp", idempotencyKey: "A-1", body: "{}")']);
  const second = await cli.serve({ env: again });
  await eventually(async () => (await cli.json(["status", "--json"])).counts.sent === 1);
  await second.kill();

  await cli.serve({ env: { ...again, MEMQL_AGENT_TOKENS: "plant=a-new-token" } });
  expect(await agent.ended).toMatchObject({ code: 2, stderr: expect.stringContaining("MEMQL_AGENT_TOKENS") });
});

test("an agent listens on no port, writes no file and loads no database driver", async () => {
  const site = await siteOn(sqlite);
  const probe = folderWith({
    "probe.cjs": `
      const { Server } = require("node:net");
      const { listen } = Server.prototype;
      const seen = { listens: 0 };
      Server.prototype.listen = function (...args) { seen.listens++; return listen.apply(this, args); };
      process.on("exit", () => {
        seen.packages = Object.keys(require.cache).flatMap((path) => /.*node_modules.([\\w.-]+)/.exec(path)?.[1] ?? []);
        require("node:fs").writeFileSync(require("node:path").join(__dirname, "seen.json"), JSON.stringify(seen));
      });`,
  });
  const cwd = folderWith({ ".env": `\uFEFFMEMQL_AGENT_TOKEN=${TOKENS.plant}\r\n` });
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(join(probe, "probe.cjs"))}` };
  const agent = startCli(["agent", "--server", site.url, "--tag", "plant"], { cwd, env });
  await site.reaches(await site.enqueue(), "sent");
  await agent.kill();
  const { listens, packages } = JSON.parse(readFileSync(join(probe, "seen.json"), "utf8"));
  expect([listens, readdirSync(cwd)]).toEqual([0, [".env"]]);
  expect(packages).toContain("undici");
  expect(packages.filter((name) => /sqlite|^pg|fastify/.test(name))).toEqual([]);
});
