import { describe, expect, test } from "vitest";
import { proxyTo, siteOn, startAgent } from "../../support/agent.ts";
import { eventually } from "../../support/outbox.ts";
import { inTurn, type Reply } from "../../support/receiver.ts";
import { stores } from "../../support/stores.ts";

const ASKS = { statusPath: "/orders/{idempotencyKey}", statusSent: { state: ["filed"] }, notFoundStatuses: [404] };
const FILED = { body: { state: "filed" } };
const QUICK_SWEEPS = { MEMQL_OUTBOUND_POLL_SECONDS: 0.05 };

const kinds = ({ attemptLog }) => attemptLog.map(({ kind, outcome }) => `${kind} ${outcome}`);
const methods = ({ receiver }) => receiver.requests.map(({ method }) => method);

describe.each(stores)("$name", (store) => {
  /** A site whose leases end when the test says so. */
  async function leasing(script, keys = {}, env = {}) {
    const site = await siteOn(store, script, keys, { env: { ...QUICK_SWEEPS, ...env } });
    const endLeases = () => store.query(site.runtime.settings.database, "UPDATE memql_guards SET expires_at = 0");
    async function killMidRequest(agentEnv = {}) {
      const agent = site.agent(agentEnv);
      const id = await site.enqueue();
      await site.receiver.waitFor(1);
      await agent.kill("SIGKILL");
      return id;
    }
    return { ...site, endLeases, killMidRequest };
  }

  test.each(["true", "false"])("killed mid-request, at most once: in doubt, with the worker %s", async (enabled) => {
    const site = await leasing(inTurn("hang", 200), {}, { MEMQL_OUTBOUND_ENABLED: enabled });
    const id = await site.killMidRequest();
    site.agent();
    await site.endLeases();
    await site.reaches(id, "inDoubt");
    await site.reaches(await site.enqueue("A-2"), "sent");
    expect(kinds(await site.show(id))).toEqual(["lease inDoubt"]);
    expect(site.receiver.requests.map(({ body }) => String(body))).toEqual(["A-1", "A-2"]);
  });

  test("killed mid-request, at least once: the next agent takes the same attempt again", async () => {
    const site = await leasing(inTurn("hang", 200), { delivery: "atLeastOnce" });
    const id = await site.killMidRequest();
    site.agent();
    await site.endLeases();
    const card = await site.reaches(id, "sent");
    expect([card.attempts, kinds(card), methods(site)]).toEqual([
      1,
      ["lease retrying", "attempt sent"],
      ["POST", "POST"],
    ]);
  });

  test("the status query goes through the agent, and settles a lost answer", async () => {
    const site = await leasing(inTurn("reset", FILED), { ...ASKS, timeoutSeconds: 2 });
    site.agent();
    const card = await site.reaches(await site.enqueue(), "sent");
    expect(kinds(card)).toEqual(["attempt inDoubt", "statusQuery sent"]);
    expect(methods(site)).toEqual(["POST", "GET"]);
  });

  test.each([
    ["is asked where it is the same", "", "sent", ["POST", "GET"]],
    ["is not asked once it has changed", "/moved", "inDoubt", ["POST"]],
  ])("after a kill, a secret address %s", async (_name, change, status, requests) => {
    const decoy = { MEMQL_OUTBOUND_CREDENTIAL_URL: "https://the-nodes-own.example" };
    const site = await leasing(inTurn("hang", FILED), ASKS, decoy);
    await site.connect({ address: "credential:URL" });
    const address = `${site.receiver.url}/secret-path`;
    const id = await site.killMidRequest({ MEMQL_OUTBOUND_CREDENTIAL_URL: address });
    site.agent({ MEMQL_OUTBOUND_CREDENTIAL_URL: address + change });
    await site.endLeases();
    await eventually(async () => (await site.show(id)).attemptLog.length === 2);
    const card = await site.show(id);
    expect([card.status, methods(site)]).toEqual([status, requests]);
    expect(JSON.stringify(card)).not.toContain("secret-path");
  });

  test("another tag's agent is not asked about the attempt, since its network is another", async () => {
    const site = await leasing(inTurn("hang", 404), ASKS);
    const id = await site.killMidRequest();
    await site.connect({ agentTag: "office" });
    site.agent({}, "office");
    await site.endLeases();
    await eventually(async () => (await site.show(id)).lastError?.includes("the address has changed"));
    expect([(await site.show(id)).status, methods(site)]).toEqual(["inDoubt", ["POST"]]);
  });

  test("a report that is lost, and then its answer, is handed in again and counts once", async () => {
    const site = await siteOn(store);
    const peer = await site.peer();
    let reports = 0;
    const proxy = await proxyTo(site.url, async ({ sent, forward }) => {
      if (!sent.results?.length) return undefined;
      if (++reports === 2) await forward(peer.url);
      return reports <= 2 ? "reset" : undefined;
    });
    const agent = startAgent(proxy.url);
    const id = await site.enqueue();
    await agent.waitFor(/the worker works again/);
    expect([reports, kinds(await site.show(id)), methods(site)]).toEqual([3, ["attempt sent"], ["POST"]]);
  });

  test.each<[string, Reply]>([
    ["is cut off", "reset"],
    ["becomes a gateway's error", 504],
    ["becomes a web page", { body: "<html>Sign in</html>" }],
    ["becomes other JSON", { body: { ok: true } }],
  ])("claims in an answer that %s go back unspent", async (_name, spoilt) => {
    const site = await siteOn(store);
    const peer = await site.peer();
    let lost = 0;
    const proxy = await proxyTo(site.url, async ({ sent, forward }) => {
      if (lost > 0 || !sent.wants?.length) return undefined;
      lost = (await forward(peer.url)).body.supplies[0].claims.length;
      return spoilt;
    });
    const id = await site.enqueue();
    startAgent(proxy.url);
    const card = await site.reaches(id, "sent");
    expect([lost, card.attempts, kinds(card), methods(site)]).toEqual([1, 1, ["attempt sent"], ["POST"]]);
  });

  test.each([
    [200, "sent", "late sent"],
    [400, "inDoubt", "late failed"],
  ])("a late report of %i leaves the row %s", async (answer, status, logged) => {
    const site = await leasing(answer);
    let reachable = false;
    const proxy = await proxyTo(site.url, ({ sent }) => (sent.results?.length && !reachable ? 503 : undefined));
    startAgent(proxy.url);
    const id = await site.enqueue();
    await site.receiver.waitFor(1);
    await site.endLeases();
    await site.reaches(id, "inDoubt");
    reachable = true;
    await eventually(async () => (await site.show(id)).attemptLog.length === 2);
    const card = await site.show(id);
    expect([card.status, kinds(card).sort(), methods(site)]).toEqual([status, [logged, "lease inDoubt"], ["POST"]]);
  });

  test("a claim that arrives after its lease has run out is not sent", async () => {
    const env = { MEMQL_OUTBOUND_CLAIM_TTL_SECONDS: 1, MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS: 0.5 };
    const site = await leasing(200, {}, env);
    const id = await site.enqueue();
    const handedIn = [];
    const proxy = await proxyTo(site.url, async ({ sent, forward }) => {
      handedIn.push(...(sent.results ?? []));
      const answer = await forward();
      if (answer.body.supplies?.[0]?.claims.length) await site.reaches(id, "inDoubt");
      return answer;
    });
    startAgent(proxy.url);
    await eventually(() => handedIn.length > 0);
    expect([handedIn, site.receiver.connections]).toMatchObject([[{ outcome: { kind: "unstarted" } }], 0]);
  });

  test("SIGTERM lets a running attempt finish, reports it, and claims no more", async () => {
    let finish;
    const site = await siteOn(store, () => new Promise((resolve) => (finish = resolve)));
    const agent = site.agent();
    const running = await site.enqueue();
    await site.receiver.waitFor(1);
    agent.child.kill("SIGTERM");
    await agent.waitFor(/stopping/);
    const next = await site.enqueue("A-2");
    finish(200);
    expect((await agent.ended).code).toBe(0);
    expect([await site.show(running), await site.show(next)]).toMatchObject([{ status: "sent" }, { attempts: 0 }]);
  });
});
