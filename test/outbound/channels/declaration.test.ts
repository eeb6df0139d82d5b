import { describe, expect, test } from "vitest";
import { checkConnection } from "../../../outbound/channels/connection.ts";
import { channelExtension, toChannel } from "../../../outbound/channels/declaration.ts";
import { checkSigningKey, webhookId } from "../../../outbound/channels/signing.ts";

const QUERY = { statusPath: "/v2/{idempotencyKey}", statusSent: { "data.state": ["accepted"] } };

describe("a channel", () => {
  test("needs only its medium, and is at most once by default", () => {
    const channel = toChannel({ name: "tax", settings: { medium: "webhook", method: null } });
    expect(channel).toMatchObject({
      name: "tax",
      delivery: "atMostOnce",
      method: "POST",
      doubtStatuses: [502, 504, 520, 524],
    });
    expect(channelExtension.check({})).toEqual([{ message: expect.stringContaining("needs a medium") }]);
  });

  test.each([
    { auth: "bearer", signing: "standardWebhooks" },
    { address: "credential:CHAT", delivery: "atLeastOnce", timeoutSeconds: 0.5, maxAttempts: 1, autoAcknowledge: true },
    { ...QUERY, notFoundStatuses: [404], acceptStatuses: [409], externalId: "items.0.id", path: "/v2?a=1" },
    { auth: "header", authHeader: "Authorization", credential: "TAX", headers: { "Accept-Version": "V2" } },
    { medium: "email", address: "ada@a.example" },
    { medium: "sftp", address: "sftp://bank.example/in", path: "/pay-{idempotencyKey}.csv", credential: "BANK" },
  ])("may be %j", (keys) => {
    expect(channelExtension.check({ medium: "webhook", ...keys })).toEqual([]);
  });

  test.each([
    ["medium", { medium: "sms" }],
    ["delivery", { delivery: "exactlyOnce" }],
    ["address", { address: "tax.example" }],
    ["address", { address: "https://ada:hunter2@tax.example" }],
    ["address", { address: "credential:https://hunter2" }],
    ["address", { address: "https://tax.example/{idempotencyKey}" }],
    ["address", { medium: "email", address: "Ada <ada@a.example>" }],
    ["address", { medium: "sftp", address: "https://bank.example" }],
    ["auth", { medium: "email", auth: "bearer" }],
    ["statusPath", { medium: "sftp", statusPath: "/{idempotencyKey}" }],
    ["path", { path: "v2" }],
    ["path", { path: "/v2/../admin" }],
    ["path", { path: "/v2/{id}" }],
    ["path", { medium: "sftp", path: "/pay.csv" }],
    ["method", { method: "GET" }],
    ["contentType", { contentType: "a\r\nb" }],
    ["headers", { headers: { authorization: "Bearer hunter2" } }],
    ["headers", { headers: { Host: "a" } }],
    ["headers", { headers: { "X-Memql-Outbound-Id": "a" } }],
    ["headers", { headers: { "A B": "a" } }],
    ["headers", { headers: { A: "a\nB: b" } }],
    ["headers", { headers: { A: 1 } }],
    ["headers", { headers: { "X-A": "1", "x-a": "2" } }],
    ["headers", { auth: "header", authHeader: "X-Token", headers: { "x-token": "hunter2" } }],
    ["auth", { auth: "header" }],
    ["authHeader", { auth: "bearer", authHeader: "X-Token" }],
    ["credential", { credential: "TAX" }],
    ["credential", { auth: "bearer", credential: "../hunter2" }],
    ["signing", { signing: "hmacSha256" }],
    ["signatureHeader", { signatureHeader: "X-Signature" }],
    ["signatureHeader", { auth: "bearer", signing: "hmacSha256", signatureHeader: "Authorization" }],
    ["signingCredential", { signingCredential: "KEY" }],
    ["signingCredential", { signing: "standardWebhooks", signingCredential: "whsec_hunter2" }],
    ["tlsCredential", { address: "http://erp.local", tlsCredential: "TLS" }],
    ["acceptStatuses", { acceptStatuses: ["409"] }],
    ["acceptStatuses", { acceptStatuses: [502] }],
    ["doubtStatuses", { doubtStatuses: [200] }],
    ["externalId", { externalId: "items[0].id" }],
    ["statusPath", { statusPath: QUERY.statusPath }],
    ["statusPath", { ...QUERY, statusPath: "/v2/latest" }],
    ["statusPath", { ...QUERY, delivery: "atLeastOnce" }],
    ["statusSent", { statusSent: QUERY.statusSent }],
    ["statusSent", { ...QUERY, statusSent: { state: "accepted" } }],
    ["notFoundStatuses", { notFoundStatuses: [404] }],
    ["notFoundStatuses", { ...QUERY, notFoundStatuses: [401] }],
    ["timeoutSeconds", { timeoutSeconds: 0 }],
    ["maxAttempts", { maxAttempts: 1.5 }],
    ["autoAcknowledge", { autoAcknowledge: "yes" }],
  ])("is refused at %s in %j", (key, keys) => {
    const problems = channelExtension.check({ medium: "webhook", ...keys });
    expect(problems).toEqual([{ key, message: expect.stringMatching(`^${key} `) }]);
    expect(problems[0].message).not.toContain("hunter2");
  });
});

describe("a connection", () => {
  const check = (fields) => checkConnection({ code: "acme", address: "https://a.example", paused: false, ...fields });

  test.each(["https://a.example/@shop", "sftp://bank.example:2222/in", "ada@a.example", "credential:CHAT"])(
    "may have the address %s",
    (address) =>
      expect(check({ address, credential: "ACME", agentTag: "plant-1", ratePerSecond: 0.5 })).toBeUndefined(),
  );

  test.each([
    { address: "https://ada:hunter2@a.example" },
    { address: "sftp://ada:hunter2@bank.example" },
    { address: "ada:hunter2@a.example" },
    { address: "" },
    { code: " acme" },
    { credential: "ada:hunter2" },
    { signingCredential: "whsec_hunter2" },
    { agentTag: "a=b" },
    { agentTag: "a b" },
    { concurrency: 0 },
    { ratePerSecond: 0 },
  ])("is refused with %j", (fields) => {
    expect(check(fields)).toMatch(`the connection's ${Object.keys(fields)[0]} `);
    expect(check(fields)).not.toContain("hunter2");
  });
});

test.each([
  [`whsec_${btoa("a".repeat(16))}`, undefined],
  [`whsec_${btoa("a".repeat(15))}`, "under 16 bytes"],
  [`whsk_${btoa("a".repeat(33))}`, "32 or 64 bytes"],
  [`whpk_${btoa("a".repeat(32))}`, "is not whsec_"],
  ["", "is not whsec_"],
])("the signing key %j has the problem %s", (key, problem) => {
  expect(checkSigningKey(key)).toEqual(problem && expect.stringContaining(problem));
});

test("rows keep distinct webhook ids, none with a full stop", () => {
  const ids = ["a.b", "a_b", "a b", "é", webhookId("a.b")].map(webhookId);
  expect(new Set(ids).size).toBe(5);
  expect(ids.join("")).toMatch(/^[\w~-]+$/);
});
