import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { probe } from "../../../../outbound/operator/http/probe.ts";
import { startServer } from "../../../../outbound/operator/http/server.ts";
import { API_TOKEN, PATIENTLY, serve } from "../../../support/served.ts";
import { sqlite, stores } from "../../../support/stores.ts";

describe.each(stores)("health and metrics on $name", (store) => {
  test("metrics count rows and attempts, and hold no address or id", async () => {
    const { anonymous, direct, invoice, receiver } = await serve(store);
    await direct("row-marker-1", "sent");
    await direct("row-marker-2", "retrying");
    const id = await invoice("key-marker", "inDoubt");
    const { text, headers } = await anonymous("GET", "/metrics");
    expect(headers.get("content-type")).toContain("text/plain");
    expect(text.split("\n")).toEqual(
      expect.arrayContaining([
        'memql_outbound_rows{status="sent"} 1',
        'memql_outbound_rows{status="inDoubt"} 1',
        'memql_outbound_rows{status="failed"} 0',
        'memql_outbound_oldest_row_age_seconds{status="pending"} 0',
        'memql_outbound_attempts_total{medium="webhook",outcome="retrying"} 1',
        'memql_outbound_attempts_total{medium="email",outcome="failed"} 0',
        'memql_outbound_attempt_duration_seconds_count{medium="webhook"} 3',
        'memql_outbound_delivery_latency_seconds_count{medium="webhook"} 1',
        "memql_outbound_database_up 1",
        "memql_outbound_live_nodes 1",
      ]),
    );
    expect(Number(/oldest_row_age_seconds\{status="retrying"\} (.+)/.exec(text)[1])).toBeGreaterThan(0);
    for (const hidden of ["marker", id, "invoices", "127.0.0.1", `:${receiver.port}`])
      expect(text).not.toContain(hidden);
  });

  test("without its database a node is alive, not ready, and reports no stale counts", async () => {
    const { anonymous, runtime } = await serve(store);
    expect((await anonymous("GET", "/readyz")).json).toEqual({ ok: true });
    expect((await anonymous("GET", "/metrics")).text).toMatch(/^memql_outbound_parked_runs 0/m);
    await runtime.close();
    await expect
      .poll(async () => (await anonymous("GET", "/readyz")).outcome, PATIENTLY)
      .toBe("503 databaseUnavailable");
    await expect.poll(async () => (await anonymous("GET", "/metrics")).text, PATIENTLY).toContain("database_up 0");
    expect((await anonymous("GET", "/metrics")).text).not.toMatch(/^memql_outbound_(rows|parked_runs)/m);
    expect((await anonymous("GET", "/healthz")).json).toEqual({ ok: true });
  });
});

test("a database that never answers is asked once, and its callers are let go", async () => {
  let asked = 0;
  const ask = probe(() => new Promise(() => asked++));
  expect(await Promise.all([ask(), ask()])).toEqual([undefined, undefined]);
  expect([await ask(), asked]).toEqual([undefined, 1]);
});

test("an address that is taken is named as the setting to change", async () => {
  const { runtime, receiver } = await serve(sqlite);
  runtime.settings.http = { host: "127.0.0.1", port: receiver.port };
  await expect(startServer(runtime)).rejects.toMatchObject({
    code: "invalidSetting",
    message: expect.stringMatching(/EADDRINUSE.*MEMQL_HTTP_ADDRESS/),
  });
});

test("closing lets a running request finish", async () => {
  const { url, server } = await serve(sqlite);
  const headers = { authorization: `Bearer ${API_TOKEN}`, "content-type": "application/json", expect: "100-continue" };
  const outgoing = request(`${url}/api/call/placeOrder`, { method: "POST", headers });
  await once(outgoing, "continue");
  const closed = server.close();
  const [response] = await once(outgoing.end('{"orderId":"last","email":"e"}'), "response");
  expect(await json(response)).toMatchObject({ result: { id: "last" } });
  await closed;
  await expect(fetch(`${url}/healthz`)).rejects.toThrow();
});
