import { expect, test } from "vitest";
import { courierWith, onChannel, receiving } from "../../../support/courier.ts";
import { inTurn } from "../../../support/receiver.ts";

async function setUp({ api: apiScript = 200, issuer: issuerScript, client = {}, listed = true } = {}) {
  const issue = () => ({ body: { access_token: `token-${issuer.requests.length}`, expires_in: "3600" } });
  const issuer = await receiving(issuerScript ?? issue);
  const api = await receiving(apiScript);
  const TAX = {
    tokenUrl: `${issuer.url}/token`,
    clientId: "shop",
    clientSecret: "s3cret +/:",
    scope: "a b",
    ...client,
  };
  const courier = courierWith({ webhookAllowlist: listed ? [api.url, issuer.url] : [api.url], credentials: { TAX } });
  const send = (fields?) => courier.send(onChannel({ address: api.url, auth: "oauth2", credential: "TAX" }, fields));
  return { api, issuer, send, tokensSeen: () => api.requests.map(({ headers }) => headers.authorization.slice(7)) };
}

test("concurrent and later sends share one token", async () => {
  const { issuer, send, tokensSeen } = await setUp();
  await Promise.all(Array.from({ length: 20 }, () => send()));
  await send();
  expect(tokensSeen()).toEqual(Array(21).fill("token-1"));
  expect(issuer.requests).toHaveLength(1);
  const [{ headers, body }] = issuer.requests;
  expect(headers.authorization).toBe(`Basic ${btoa("shop:s3cret+%2B%2F%3A")}`);
  expect(String(body)).toBe("grant_type=client_credentials&scope=a+b");
});

test("the client's secret can go in the form", async () => {
  const { issuer, send } = await setUp({ client: { clientAuth: "body" } });
  await send();
  const [{ headers, body }] = issuer.requests;
  expect(new URLSearchParams(String(body)).get("client_secret")).toBe("s3cret +/:");
  expect(headers.authorization).toBeUndefined();
});

test("an expired token is replaced", async () => {
  const { issuer, send } = await setUp({ issuer: { body: { access_token: "brief", expires_in: 0 } } });
  await send();
  await send();
  expect(issuer.requests).toHaveLength(2);
});

test("a revoked token is replaced once, for all the sends that find out", async () => {
  const { api, issuer, send } = await setUp();
  await send();
  api.script = ({ headers }) => (headers.authorization === "Bearer token-1" ? 401 : 200);
  const reports = await Promise.all(Array.from({ length: 10 }, () => send()));
  expect(reports.map(({ verdict }) => verdict.kind)).toEqual(Array(10).fill("sent"));
  expect(issuer.requests).toHaveLength(2);
});

test("a new token that is refused fails as auth, and is not kept", async () => {
  const { send, tokensSeen } = await setUp({ api: inTurn(401, 200) });
  expect((await send()).verdict).toMatchObject({ errorClass: "auth" });
  await send();
  expect(tokensSeen()).toEqual(["token-1", "token-2"]);
});

test.each([
  [
    { status: 401, body: { error: "invalid_client" } },
    { errorClass: "auth", error: expect.stringContaining("invalid_client") },
  ],
  [404, { errorClass: "config" }],
  [
    { status: 429, headers: { "retry-after": "7" } },
    { kind: "retry", retryAfterMs: 7000 },
  ],
  [504, { kind: "retry" }],
  ["reset", { kind: "retry" }],
  [{ body: { access_token: "a\r\nb" } }, { kind: "retry" }],
])("an issuer's %j gives %j, and never doubt", async (issuer, verdict) => {
  const { api, send } = await setUp({ issuer });
  expect((await send()).verdict).toMatchObject(verdict);
  expect(api.connections).toBe(0);
});

test("a send leaves a shared fetch at its own deadline", async () => {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const { api, send } = await setUp({ issuer: () => released });
  const patient = send();
  expect((await send({ timeoutMs: 50 })).verdict.kind).toBe("retry");
  release({ body: { access_token: "at-last" } });
  expect((await patient).verdict.kind).toBe("sent");
  expect(api.requests).toHaveLength(1);
});

test("the token URL must pass the allowlist", async () => {
  const { issuer, send } = await setUp({ listed: false });
  expect((await send()).verdict).toMatchObject({ errorClass: "policy", error: expect.stringContaining("/token") });
  expect(issuer.connections).toBe(0);
});

test("an echoed token is redacted", async () => {
  const { send } = await setUp({ api: ({ headers }) => ({ body: headers.authorization }) });
  expect((await send()).responseBody).toBe("Bearer [redacted]");
});
