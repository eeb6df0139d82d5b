import { describe, expect, test } from "vitest";
import { policyVerdict } from "../../../outbound/policy/verdict.ts";
import { checkWebhookEntry, createWebhookPolicy } from "../../../outbound/policy/webhook.ts";
import { direct, onChannel, settingsWith } from "../../support/courier.ts";

const policyOf = (webhookAllowlist, privateHosts = []) =>
  createWebhookPolicy({ webhookAllowlist, privateHosts }, false);

describe("a prefix", () => {
  const policy = policyOf(["HTTPS://A.example/hooks", "https://bücher.example/é/"]);

  test.each([
    "https://a.example/hooks",
    "https://a.example:443/hooks/a?b=../c",
    "https://A.EXAMPLE./hooks/a%2Fb",
    "https://a.example/x/../hooks/a..b",
    "https://xn--bcher-kva.example/%c3%a9",
  ])("admits %s", (target) => {
    expect(policy(target, false)).toMatchObject({ reach: "public", unlisted: false });
  });

  test.each([
    "https://a.example/hooks-old",
    "https://a.example/HOOKS",
    "https://a.example/",
    "http://a.example/hooks",
    "https://a.example:8443/hooks",
    "https://a.example.b.example/hooks",
    "https://sub.a.example/hooks",
    "https://a.example@b.example/hooks",
    "https://ada:pw@a.example/hooks",
    "https://b.example\\@a.example/hooks",
    "https://a.example/hooks/../admin",
    "https://a.example/hooks/%2e%2e/admin",
    "https://a.example/hooks/..%2fadmin",
    "https://a.example/hooks/..%5Cadmin",
    "https://a.example/hooks/..;/admin",
    "https://a.example/hooks/%252e%252e/admin",
    "https://a.example/hooks/a%2f..%2f..%2fadmin",
    "file:///hooks",
    "a.example/hooks",
  ])("refuses %s", (target) => {
    expect(() => policy(target, true)).toThrow(expect.objectContaining({ errorClass: "policy" }));
  });

  test("takes a URL of 8192 characters and no more", () => {
    const url = "https://a.example/hooks/".padEnd(8192, "a");
    expect(policy(url, false).url.href).toBe(url);
    expect(() => policy(`${url}a`, false)).toThrow("over 8192 characters");
  });
});

test("a private literal needs its name listed, or an http entry", () => {
  expect(() => policyOf(["https://10.0.0.1"])("https://167772161/", false)).toThrow("MEMQL_OUTBOUND_PRIVATE_HOSTS");
  expect(policyOf(["https://10.0.0.1"], ["10.0.0.1"])("https://10.0.0.1/", false).reach).toBe("private");
  expect(policyOf(["http://erp.local"])("http://erp.local/a", false).reach).toBe("private");
});

describe("https://*", () => {
  const policy = policyOf(["https://*"], ["erp.local"]);

  test("admits a saved connection, and only to public addresses", () => {
    expect(policy("https://erp.local/a", true)).toMatchObject({ reach: "public", unlisted: true });
  });

  test.each([
    ["https://a.example/", false],
    ["https://a.example:8443/", true],
    ["http://a.example/", true],
    ["https://[::ffff:10.0.0.1]/", true],
  ])("refuses %s (saved: %s)", (target, saved) => {
    expect(() => policy(target, saved)).toThrow(expect.objectContaining({ errorClass: "policy" }));
  });
});

test("an agent may use private addresses, plain http only there, and never metadata", () => {
  const policy = createWebhookPolicy({ webhookAllowlist: [], privateHosts: [] }, true);
  const targets = ["http://10.0.0.1/", "http://erp.local/", "https://8.8.8.8/"];
  expect(targets.map((target) => policy(target, true).reach)).toEqual(["privateOnly", "privateOnly", "private"]);
  expect(() => policy("http://8.8.8.8/", true)).toThrow("use https");
  expect(() => policy("http://169.254.169.254/", true)).toThrow("metadata");
});

test.each([
  ["https://*", undefined],
  ["http://localhost:3000/hooks", undefined],
  ["a.example", "not an http(s) URL"],
  ["https://*.a.example", '"*"'],
  ["https://a.example/?x=1", "query"],
  ["https://ada:pw@a.example", "user:pass@"],
  ["http://169.254.169.254", "metadata"],
])("the entry %s has the problem %s", (entry, problem) => {
  expect(checkWebhookEntry(entry)).toEqual(problem && expect.stringContaining(problem));
});

describe("the verdict without a network", () => {
  const settings = settingsWith({
    webhookAllowlist: ["https://a.example", "https://*"],
    emailAllowlist: ["a.example"],
    mail: { transport: "log", sender: "shop@a.example" },
    credentials: {
      BARE: "tok-123456",
      BOUND: { value: "tok-123456", origins: ["https://b.example"] },
      CHAT: "https://chat.example/pathsecret",
    },
  });
  const saved = (connection) =>
    onChannel({ auth: "bearer" }, { connection: { address: "https://b.example", ...connection } });

  test.each([
    [direct("https://a.example/x"), undefined],
    [direct("https://b.example/x"), "not under MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST"],
    [direct("ada@a.example", { medium: "email" }), undefined],
    [direct("ada@b.example", { medium: "email" }), "not under MEMQL_OUTBOUND_EMAIL_ALLOWLIST"],
    [onChannel({ medium: "sftp" }), "MEMQL_OUTBOUND_SFTP_ALLOWLIST is empty"],
    [onChannel({ address: "https://b.example" }), "only saved connections"],
    [onChannel({ address: "credential:CHAT" }), "target [redacted] is not under"],
    [saved({ credential: "BOUND" }), undefined],
    [saved({ credential: "BARE" }), "must list its origins under https://*"],
    [saved({ credential: "BARE", address: "https://a.example" }), undefined],
    [saved({ credential: "THEIRS", agentTag: "plant" }), undefined],
  ])("case %#", ({ medium, addressing }, problem) => {
    expect(policyVerdict(settings, medium, addressing)).toEqual(problem && expect.stringContaining(problem));
  });
});
