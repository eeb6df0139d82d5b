import { describe, expect, test } from "vitest";
import { createApp } from "../../../../outbound/operator/http/app.ts";
import { ADMIN_TOKEN, API_TOKEN, OUTBOUND, routesOf, serve } from "../../../support/served.ts";
import { sqlite } from "../../../support/stores.ts";

const AGENT_TOKEN = "agent-token-for-tests";
const CALL_ROUTES = ["/api/call/{name}", "/api/batch"];

async function apiRoutes(node) {
  const routes = (await routesOf(node.runtime)).filter(({ path }) => path.startsWith("/api"));
  expect(routes.length).toBeGreaterThan(20);
  return routes;
}

/** The routes that gave this token any other status than those expected. */
async function exceptions(node, routes, token, ...expected) {
  const found = [];
  for (const { method, path } of routes) {
    const body = ["GET", "HEAD"].includes(method) ? undefined : {};
    const { status } = await node.client(token)(method, path.replace(/\{\w+\}/g, "orders"), body);
    if (!expected.includes(status)) found.push(`${method} ${path}: ${status}`);
  }
  return found;
}

describe("every /api route", () => {
  test("refuses a missing or wrong token", async () => {
    const node = await serve(sqlite);
    const routes = await apiRoutes(node);
    for (const token of [
      undefined,
      "",
      "wrong",
      ADMIN_TOKEN.slice(0, -1),
      `${ADMIN_TOKEN}x`,
      ADMIN_TOKEN.toUpperCase(),
    ]) {
      expect(await exceptions(node, routes, token, 401)).toEqual([]);
    }
    const { outcome, headers } = await node.anonymous("GET", OUTBOUND);
    expect([outcome, headers.get("www-authenticate")]).toEqual(["401 unauthorized", "Bearer"]);
  });

  test("refuses a lesser token", async () => {
    const node = await serve(sqlite, { env: { MEMQL_AGENT_TOKENS: `plant=${AGENT_TOKEN}` } });
    const routes = await apiRoutes(node);
    const notCalls = routes.filter(({ path }) => !CALL_ROUTES.includes(path));
    const notAgents = routes.filter(({ path }) => !path.startsWith("/api/agent"));
    expect(await exceptions(node, notCalls, API_TOKEN, 403)).toEqual([]);
    expect(await exceptions(node, notAgents, AGENT_TOKEN, 401, 403)).toEqual([]);
    expect(await exceptions(node, notAgents, ADMIN_TOKEN, 200, 400, 404)).toEqual([]);
  });

  test.each([undefined, "", "  "])("refuses everyone when the tokens are %j", async (unset) => {
    const node = await serve(sqlite, { env: { MEMQL_ADMIN_TOKEN: unset, MEMQL_API_TOKEN: unset } });
    const routes = await apiRoutes(node);
    for (const token of [undefined, "", "undefined", "null", ADMIN_TOKEN]) {
      expect(await exceptions(node, routes, token, 401)).toEqual([]);
    }
    expect((await node.admin("GET", OUTBOUND)).json.error.message).toContain("set MEMQL_ADMIN_TOKEN");
  });
});

test("the API token is no admin token on a node that has only it", async () => {
  const { api } = await serve(sqlite, { env: { MEMQL_ADMIN_TOKEN: undefined } });
  expect((await api("GET", OUTBOUND)).outcome).toBe("403 forbidden");
  expect((await api("POST", "/api/call/orders")).outcome).toBe("200");
});

test("a route that declares no access admits nobody", async () => {
  const { runtime } = await serve(sqlite);
  const app = createApp(runtime).get("/api/forgotten", () => "open");
  const answer = await app.inject({ url: "/api/forgotten", headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
  expect(answer.statusCode).toBe(403);
});

test("the word Bearer may be in any letter case, and may not be left out", async () => {
  const { url } = await serve(sqlite);
  const status = async (authorization) => (await fetch(url + OUTBOUND, { headers: { authorization } })).status;
  expect(await status(`bearer  ${ADMIN_TOKEN}`)).toBe(200);
  expect(await status(ADMIN_TOKEN)).toBe(401);
});

describe("the API token", () => {
  test("reaches the two ways in and the open product constructs, and nothing else, alone or in a batch", async () => {
    const { api, admin, runtime } = await serve(sqlite);
    const reached = [];
    for (const name of runtime.program.callables.keys()) {
      const alone = await api("POST", `/api/call/${name}`, {});
      const batched = await api("POST", "/api/batch", { calls: [{ name: "nothing" }, { name }] });
      expect(batched.outcome, name).toBe(alone.outcome);
      expect((await admin("POST", `/api/call/${name}`, {})).status, name).not.toBe(403);
      if (alone.outcome !== "403 forbidden") reached.push(name);
    }
    expect(reached.sort()).toEqual([
      "enqueueOutbound",
      "nothing",
      "notify",
      "openStock",
      "orders",
      "placeOrder",
      "refuse",
      "setStock",
      "stageOutboundRequest",
    ]);
  });

  test.each([
    ["setTotal", "is @serverOnly"],
    ["failedRows", "reads outbound rows"],
    ["everyAttempt", "reads outbound rows"],
    ["peekThroughLogic", "reads outbound rows"],
    ["resolveOutbound", "belongs to the platform"],
  ])("is told that %s %s", async (name, reason) => {
    const { api } = await serve(sqlite);
    const { json } = await api("POST", `/api/call/${name}`, {});
    expect(json.error.message).toBe(`${name} ${reason}; call it with the admin token`);
  });

  test("writes nothing when a later call of its batch is closed to it", async () => {
    const { api } = await serve(sqlite);
    const place = { name: "placeOrder", args: { orderId: "o1", email: "a@b.example" } };
    const { json } = await api("POST", "/api/batch", { calls: [place, { name: "privateLogic" }] });
    expect(json.error).toEqual({ code: "forbidden", message: expect.stringMatching(/^call 2: privateLogic/) });
    expect((await api("POST", "/api/call/orders")).json.result).toEqual([]);
  });

  test("gets only the id and the status back when it stages a stored row again", async () => {
    const node = await serve(sqlite);
    await node.direct("r1", "sent", { requestedBy: "somebody else" });
    const args = { requestId: "r1", medium: "webhook", target: node.receiver.url, body: "{}" };
    const { json } = await node.api("POST", "/api/call/stageOutboundRequest", args);
    expect(json).toEqual({ result: { id: "r1", status: "sent" } });
  });
});
