import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { STATUS_BY_CODE } from "../../../../outbound/operator/http/errors.ts";
import { routesOf, serve } from "../../../support/served.ts";
import { sqlite } from "../../../support/stores.ts";

async function routeNames(runtime) {
  const routes = (await routesOf(runtime)).filter(({ method }) => method !== "HEAD");
  return routes.map(({ method, path }) => `${method} ${path}`).sort();
}

describe("docs/api.md", () => {
  const page = readFileSync(new URL("../../../../docs/api.md", import.meta.url), "utf8");
  const section = (title) => page.split(`\n## ${title}\n`)[1].split("\n## ")[0];
  const found = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]).sort();

  test("lists exactly the routes that exist", async () => {
    const { runtime } = await serve(sqlite);
    expect(found(page, /^\| `([A-Z]+ \/\S*)` \|/gm)).toEqual(await routeNames(runtime));
  });

  test("lists exactly the error codes, each with its status", () => {
    const rows = [...section("Errors").matchAll(/^\| (\d+) \|([^|]+)\|/gm)];
    const codes = rows.flatMap(([, status, cell]) => found(cell, /`(\w+)`/g).map((code) => [code, Number(status)]));
    expect(Object.fromEntries(codes)).toEqual(STATUS_BY_CODE);
  });

  test("lists exactly the metrics", async () => {
    const { text } = await (await serve(sqlite)).anonymous("GET", "/metrics");
    expect(found(section("Metrics"), /^\| `(\w+)` \|/gm)).toEqual(found(text, /^# TYPE memql_outbound_(\w+)/gm));
  });

  test("opens with a call that gives the answer shown", async () => {
    const { api } = await serve(sqlite, { env: { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: "" } });
    const [, path, body, answer] = /curl http:\/\/[^/]+(\S+).*?-d '(.*?)'.*?```json\n(.*?)\n/s.exec(page);
    expect((await api("POST", path, body)).text).toBe(answer);
  });
});

describe("/openapi.json", () => {
  const schemaOf = (part) => part.content["application/json"].schema;

  test("describes every /api route, with its token and its failures", async () => {
    const { anonymous, runtime } = await serve(sqlite);
    const { paths, components } = (await anonymous("GET", "/openapi.json")).json;
    const routes = (await routeNames(runtime)).filter((name) => name.includes(" /api"));
    expect(routes).toContain("POST /api/batch");
    for (const [method, path] of routes.map((name) => name.split(" "))) {
      const { security, responses } = paths[path][method.toLowerCase()];
      expect(security.length, path).toBeGreaterThan(0);
      expect(Object.keys(components.securitySchemes)).toEqual(expect.arrayContaining(security.flatMap(Object.keys)));
      expect(responses, path).toHaveProperty("default");
    }
  });

  test("types a construct's arguments and result as the node takes and gives them", async () => {
    const { anonymous, api } = await serve(sqlite);
    const { paths } = (await anonymous("GET", "/openapi.json")).json;
    const { description, requestBody } = paths["/api/call/placeOrder"].post;
    expect([description, schemaOf(requestBody)]).toMatchObject([
      "Places an order.",
      { required: ["orderId", "email"], properties: { total: { type: "number", minimum: 0 } } },
    ]);
    const calls = {
      placeOrder: { orderId: "a", email: "e", total: null },
      orders: {},
      stageOutboundRequest: { requestId: "r", medium: "email", target: "ada@example.com", body: "b" },
      enqueueOutbound: { channel: "invoices", idempotencyKey: "k", body: "b" },
    };
    for (const [name, args] of Object.entries(calls)) {
      const answer = z.fromJSONSchema(schemaOf(paths[`/api/call/${name}`].post.responses[200]));
      expect(answer.safeParse((await api("POST", `/api/call/${name}`, args)).json).error, name).toBeUndefined();
    }
  });

  test("names closed constructs only to the admin token", async () => {
    const { anonymous, api, admin } = await serve(sqlite);
    const { paths } = (await admin("GET", "/openapi.json")).json;
    expect(paths["/api/call/setTotal"].post.security).toEqual([{ adminToken: [] }]);
    for (const client of [anonymous, api])
      expect((await client("GET", "/openapi.json")).text).not.toContain("setTotal");
  });
});
