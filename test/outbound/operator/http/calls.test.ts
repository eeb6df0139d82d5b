import { once } from "node:events";
import { request } from "node:http";
import { json as readJson } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { ADMIN_TOKEN, OUTBOUND, serve } from "../../../support/served.ts";
import { sqlite, stores } from "../../../support/stores.ts";

const MIB = 1024 * 1024;
const order = (orderId) => ({ orderId, email: "ada@example.com" });

describe.each(stores)("calls on $name", (store) => {
  test("a staged body reaches the receiver byte for byte", async () => {
    const { api, receiver } = await serve(store);
    const body = '\uFEFF{ "n": 1234567890123456789, "x": 1.0 }\0 🧾';
    const args = { requestId: "r1", medium: "webhook", target: `${receiver.url}/sent`, body };
    expect((await api("POST", "/api/call/stageOutboundRequest", args)).json).toEqual({
      result: { id: "r1", status: "pending" },
    });
    expect((await receiver.waitFor(1))[0].body).toEqual(Buffer.from(body));
  });

  test("a key gives the same id again, and a conflict for other content", async () => {
    const { api } = await serve(store);
    const enqueue = (body) =>
      api("POST", "/api/call/enqueueOutbound", { channel: "invoices", idempotencyKey: "k", body });
    const [first, again] = await Promise.all([enqueue("a"), enqueue("a")]);
    expect([first.status, again.json.result.id]).toEqual([200, first.json.result.id]);
    expect((await enqueue("b")).outcome).toBe("409 conflict");
  });

  test("a query is paged by its cursor", async () => {
    const { api } = await serve(store);
    await api("POST", "/api/batch", { calls: ["a", "b", "c"].map((id) => ({ name: "placeOrder", args: order(id) })) });
    const first = (await api("POST", "/api/call/orders")).json;
    const second = (await api("POST", `/api/call/orders?cursor=${first.cursor}`)).json;
    expect([...first.result, ...second.result].map(({ id }) => id)).toEqual(["a", "b", "c"]);
    expect(second).not.toHaveProperty("cursor");
  });

  test("a batch is all or nothing", async () => {
    const { api } = await serve(store);
    const place = { name: "placeOrder", args: order("a") };
    const { json } = await api("POST", "/api/batch", { calls: [place, { name: "refuse" }] });
    expect(json.error).toEqual({ code: "runFailed", message: expect.stringMatching(/^call 2: .*the shop is closed/s) });
    expect((await api("POST", "/api/call/orders")).json.result).toEqual([]);
    const { results } = (await api("POST", "/api/batch", { calls: [place, { name: "orders" }, { name: "nothing" }] }))
      .json;
    expect(results).toMatchObject([{ id: "a" }, [{ id: "a" }], null]);
  });

  test("a key named __proto__ is plain data, and a BOM before the JSON is ignored", async () => {
    const { api } = await serve(store);
    const extra = '{"__proto__":{"a":1},"constructor":{"prototype":2}}';
    const { text } = await api(
      "POST",
      "/api/call/placeOrder",
      `\uFEFF{"orderId":"a","email":"e","extra":${extra}}\r\n`,
    );
    expect(text).toContain(`"extra":${extra}`);
  });
});

test("every failure has its status and its stable code", async () => {
  const { api, admin, url } = await serve(sqlite);
  const place = "/api/call/placeOrder";
  const cases = [
    [api, place, "{", "400 invalidArgument", "JSON"],
    [api, place, Buffer.from('{"orderId":"a","email":"\xff"}', "latin1"), "400 invalidArgument", "utf-8"],
    [api, place, [], "400 invalidArgument", "a map"],
    [api, place, { orderId: "a" }, "400 invalidArgument", "email is required"],
    [api, place, { ...order("a"), totl: 1 }, "400 invalidArgument", "did you mean total"],
    [api, place, '{"orderId":"a","email":"e","extra":{"n":1234567890123456789}}', "400 invalidArgument", "extra.n"],
    [
      api,
      place,
      `{"orderId":"a","email":"e","extra":${'{"a":'.repeat(1e5)}1${"}".repeat(1e5)}}`,
      "400 invalidArgument",
      "64",
    ],
    [api, "/api/call/orders?cursor=nonsense", {}, "400 invalidArgument", "cursor"],
    [api, "/api/call/%zz", {}, "400 invalidArgument", "url"],
    [api, "/api/batch", { call: [] }, "400 invalidArgument", "calls"],
    [api, "/api/call/placeOrdr", {}, "404 unknownName", "did you mean placeOrder"],
    [admin, "/api/call/setTotl", {}, "404 unknownName", "did you mean setTotal"],
    [admin, "/api/call/setTotal", { orderId: "none", total: 1 }, "404 notFound", "none"],
    [api, "/api/nowhere", {}, "404 notFound", "/openapi.json"],
    [api, "/api/call/refuse", {}, "422 runFailed", "the shop is closed"],
  ];
  for (const [client, path, body, outcome, words] of cases) {
    const answer = await client("POST", path, body);
    expect([path, answer.outcome, answer.json.error?.message]).toEqual([path, outcome, expect.stringContaining(words)]);
  }
  const form = await fetch(url + place, {
    method: "POST",
    headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
    body: new URLSearchParams(order("a")),
  });
  expect([form.status, (await form.json()).error.code]).toEqual([415, "unsupportedMediaType"]);
  expect((await api("POST", "/api/call/orders")).json.result).toEqual([]);
});

describe("limits", () => {
  /** Only the length is sent: the refusal must not wait for the body. */
  async function announce(url, bytes, token = ADMIN_TOKEN) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json", "content-length": bytes };
    const outgoing = request(url, { method: "POST", headers });
    outgoing.flushHeaders();
    const [response] = await once(outgoing, "response");
    const { error } = await readJson(response);
    outgoing.destroy();
    return `${response.statusCode} ${error.code}`;
  }

  test.each([
    ["/api/call/nothing", {}, 16 * MIB, {}],
    ["/api/batch", { calls: [] }, 16 * MIB, {}],
    ["/api/call/nothing", {}, 20 * MIB, { MEMQL_OUTBOUND_MAX_PAYLOAD_BYTES: String(3 * MIB) }],
    [`${OUTBOUND}/retry`, { ids: ["a"] }, MIB, {}],
  ])("%s takes %j padded to %i bytes, and not one more", async (path, body, limit, env) => {
    const { admin, url } = await serve(sqlite, { env: env });
    expect((await admin("POST", path, JSON.stringify(body).padEnd(limit))).outcome).toBe("200");
    expect(await announce(url + path, limit + 1)).toBe("413 payloadTooLarge");
    expect(await announce(url + path, limit, "wrong")).toBe("401 unauthorized");
  });

  test("counts are taken up to their limit, and refused past it", async () => {
    const { admin } = await serve(sqlite);
    const limits = [
      [10_000, (n) => admin("POST", "/api/batch", { calls: Array(n).fill({ name: "nothing" }) })],
      [1000, (n) => admin("POST", `${OUTBOUND}/cancel`, { ids: Array.from({ length: n }, (_, index) => `r${index}`) })],
      [1000, (n) => admin("GET", `${OUTBOUND}?limit=${n}`)],
      [2000, (n) => admin("POST", `${OUTBOUND}/retry`, { ids: ["a"], note: "n".repeat(n) })],
      [10_080, (n) => admin("GET", `${OUTBOUND}/-/history?minutes=${n}`)],
    ];
    for (const [limit, send] of limits) {
      expect([(await send(limit)).outcome, (await send(limit + 1)).outcome]).toEqual(["200", "400 invalidArgument"]);
    }
  });
});
