import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readSettings, SETTING_NAMES } from "../../outbound/settings.ts";

const SMTP = { MEMQL_EMAIL_SENDER: "outbox@shop.example", MEMQL_EMAIL_SMTP_HOST: "smtp.shop.example" };
const GRAPH = {
  MEMQL_EMAIL_SENDER: "outbox@shop.example",
  MEMQL_EMAIL_AZURE_TENANT_ID: "shop.example",
  MEMQL_EMAIL_AZURE_CLIENT_ID: "id",
  MEMQL_EMAIL_AZURE_CLIENT_SECRET: "secret",
};

function problems(env: Record<string, string>): string[] {
  try {
    readSettings(env);
    return [];
  } catch (error) {
    expect(error.code).toBe("invalidSetting");
    return error.message.split("\n");
  }
}

const blamed = (env: Record<string, string>) => problems(env).map((problem) => problem.split(/[: ]/)[0]);

test("a number or a boolean from JavaScript is read as its text", () => {
  const settings = readSettings({ MEMQL_OUTBOUND_MAX_ATTEMPTS: 3, MEMQL_OUTBOUND_ENABLED: false, MEMQL_VAR_LIMIT: 7 });
  expect(settings).toMatchObject({ maxAttempts: 3, enabled: false });
});

test.each(["no/such/folder", "package.json"])("%s is refused as the folder of credentials", (path) => {
  expect(blamed({ MEMQL_OUTBOUND_CREDENTIALS_DIR: path })).toEqual(["MEMQL_OUTBOUND_CREDENTIALS_DIR"]);
});

test("with nothing set, nothing may leave", () => {
  expect(readSettings({})).toMatchObject({
    emailAllowlist: [],
    webhookAllowlist: [],
    sftpAllowlist: [],
    privateHosts: [],
    mail: undefined,
    apiToken: undefined,
    adminToken: undefined,
    warnings: [],
  });
});

test("a blank value counts as unset", () => {
  expect(readSettings(Object.fromEntries(SETTING_NAMES.map((name) => [name, " "])))).toEqual(readSettings({}));
});

test("spaces, capitals, stray commas and fractions of seconds are read as meant", () => {
  const settings = readSettings({
    MEMQL_OUTBOUND_ENABLED: " False ",
    MEMQL_OUTBOUND_PRIVATE_HOSTS: " ERP.internal ,, [fd12::1],",
    MEMQL_OUTBOUND_POLL_SECONDS: ".25",
    MEMQL_HTTP_ADDRESS: "[::1]:0",
    MEMQL_AGENT_TOKENS: "plant = abc==, office=def",
    MEMQL_VAR_GREETING: " hello ",
  });
  expect(settings).toMatchObject({
    enabled: false,
    privateHosts: ["erp.internal", "[fd12::1]"],
    pollMs: 250,
    http: { host: "::1", port: 0 },
    agentTokens: new Map(Object.entries({ plant: "abc==", office: "def" })),
    variables: new Map([["GREETING", " hello "]]),
  });
});

test.each([
  ["MEMQL_DATABASE_DSN", "mysql://app:hunter2@db/app"],
  ["MEMQL_DATABASE_DSN", "host=db password=hunter2"],
  ["MEMQL_HTTP_ADDRESS", "8080"],
  ["MEMQL_HTTP_ADDRESS", "localhost:65536"],
  ["MEMQL_API_TOKEN", "hunter2 hunter2"],
  ["MEMQL_ADMIN_TOKEN", "hunter2é"],
  ["MEMQL_AGENT_TOKEN", "hunter2 hunter2"],
  ["MEMQL_AGENT_TOKENS", "hunter2"],
  ["MEMQL_AGENT_TOKENS", "a=hunter2,b=hunter2"],
  ["MEMQL_AGENT_TOKENS", "a=hunter2,a=other"],
  ["MEMQL_LOG_LEVEL", "loud"],
  ["MEMQL_OUTBOUND_ENABLED", "maybe"],
  ["MEMQL_OUTBOUND_EMAIL_ALLOWLIST", "a.example b.example", SMTP],
  ["MEMQL_OUTBOUND_EMAIL_ALLOWLIST", "*.example.com", SMTP],
  ["MEMQL_OUTBOUND_EMAIL_ALLOWLIST", "example.com"],
  ["MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST", "hooks.example"],
  ["MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST", "https://app:hunter2@hooks.example"],
  ["MEMQL_OUTBOUND_SFTP_ALLOWLIST", "bank.example/in"],
  ["MEMQL_OUTBOUND_SFTP_ALLOWLIST", "sftp://app:hunter2@bank.example/in"],
  ["MEMQL_OUTBOUND_PRIVATE_HOSTS", "*"],
  ["MEMQL_OUTBOUND_PRIVATE_HOSTS", "10.0.0.0/8"],
  ["MEMQL_OUTBOUND_POLL_SECONDS", "0"],
  ["MEMQL_OUTBOUND_POLL_SECONDS", "1,5"],
  ["MEMQL_OUTBOUND_STARTUP_DELAY_SECONDS", "-1"],
  ["MEMQL_OUTBOUND_MAX_ATTEMPTS", "2.5"],
  ["MEMQL_OUTBOUND_MAX_PAYLOAD_BYTES", "256k"],
  ["MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS", "10s"],
  ["MEMQL_OUTBOUND_CLAIM_TTL_SECONDS", "10"],
  ["MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS", "9999999999"],
  ["MEMQL_OUTBOUND_CONCURRENCY", "0"],
  ["MEMQL_OUTBOUND_DESTINATION_CONCURRENCY", "0x10"],
  ["MEMQL_OUTBOUND_WEBHOOK_SIGNING_SECRETS", "whsec_hunter2!"],
  ["MEMQL_OUTBOUND_RETENTION_DAYS", "0"],
  ["MEMQL_EMAIL_TRANSPORT", "sendmail"],
  ["MEMQL_EMAIL_TRANSPORT", "", { ...SMTP, ...GRAPH }],
  ["MEMQL_EMAIL_SENDER", "", SMTP],
  ["MEMQL_EMAIL_SENDER", "Shop <outbox@shop.example>", GRAPH],
  ["MEMQL_EMAIL_FROM_NAME", "Shop\nBcc: x", SMTP],
  ["MEMQL_EMAIL_CA_FILE", "no-such-file.pem", SMTP],
  ["MEMQL_EMAIL_CA_FILE", import.meta.filename, GRAPH],
  ["MEMQL_EMAIL_SMTP_HOST", "smtp://app:hunter2@smtp.shop.example", SMTP],
  ["MEMQL_EMAIL_SMTP_PORT", "smtp", SMTP],
  ["MEMQL_EMAIL_SMTP_TLS", "true", SMTP],
  ["MEMQL_EMAIL_SMTP_USERNAME", "", { ...SMTP, MEMQL_EMAIL_SMTP_PASSWORD: "hunter2" }],
  ["MEMQL_EMAIL_SMTP_PASSWORD", "", { ...SMTP, MEMQL_EMAIL_SMTP_USERNAME: "app" }],
  ["MEMQL_EMAIL_AZURE_TENANT_ID", "common", GRAPH],
  ["MEMQL_EMAIL_AZURE_CLIENT_ID", "", GRAPH],
  ["MEMQL_EMAIL_AZURE_CLIENT_SECRET", "", GRAPH],
  ["MEMQL_EMAIL_AZURE_AUTHORITY_HOST", "http://login.example", GRAPH],
  ["MEMQL_EMAIL_GRAPH_URL", "https://graph.example/beta", GRAPH],
])("%s=%j stops the start, by name and without its secret", (name, value, others = {}) => {
  const env = { ...others, [name]: value };
  expect(blamed(env)).toEqual([name]);
  expect(problems(env).join()).not.toContain("hunter2");
});

test("one token cannot have two roles", () => {
  expect(problems({ MEMQL_API_TOKEN: "same", MEMQL_ADMIN_TOKEN: "same" }).join()).toMatch(/API_TOKEN.*ADMIN_TOKEN/);
});

test("one failed start names every problem, and the misspelling behind one", () => {
  const env = { ...GRAPH, MEMQL_EMAIL_SENDER: "", MEMQL_EMAIL_SENDR: "a@shop.example", MEMQL_LOG_LEVEL: "loud" };
  expect(blamed(env)).toEqual(["MEMQL_LOG_LEVEL", "MEMQL_EMAIL_SENDER", "MEMQL_EMAIL_SENDR"]);
});

test.each([
  ["MEMQL_OUTBOUND_MAX_ATEMPTS", "MEMQL_OUTBOUND_MAX_ATTEMPTS"],
  ["MEMQL_OUTBOUND_WEBHOOK_ALLOW_LIST", "MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST"],
  ["memql_log_level", "MEMQL_LOG_LEVEL"],
])("%s warns with the nearest name", (name, nearest) => {
  const { warnings } = readSettings({ [name]: "1", MEMQL_VAR_A: "1", MEMQL_OUTBOUND_CREDENTIAL_A: "1", PATH: "/" });
  expect(warnings).toEqual([expect.stringMatching(`^${name} .*${nearest}`)]);
});

test.each([
  [SMTP, { transport: "smtp", port: 587, tls: "starttls" }],
  [{ ...SMTP, MEMQL_EMAIL_SMTP_PORT: "465" }, { tls: "implicit" }],
  [{ ...SMTP, MEMQL_EMAIL_SMTP_TLS: "Implicit" }, { port: 465 }],
  [GRAPH, { authorityHost: "https://login.microsoftonline.com", graphUrl: "https://graph.microsoft.com" }],
  [{ ...GRAPH, MEMQL_EMAIL_GRAPH_URL: "graph.microsoft.us/v1.0/" }, { graphUrl: "https://graph.microsoft.us" }],
  [{ ...SMTP, ...GRAPH, MEMQL_EMAIL_TRANSPORT: "graph" }, { transport: "graph" }],
  [{ MEMQL_EMAIL_TRANSPORT: "log" }, { transport: "log" }],
])("the mail transport follows from what is set (%#)", (env, mail) => {
  expect(readSettings(env).mail).toMatchObject(mail);
});

const manual = readFileSync(new URL("../../docs/settings.md", import.meta.url), "utf8");
const documented = [...manual.matchAll(/^\| `(MEMQL_\w+)` \|([^|]*)\|/gm)];

test("the manual lists exactly the settings that exist", () => {
  const families = ["MEMQL_OUTBOUND_CREDENTIAL_NAME", "MEMQL_VAR_NAME"];
  expect(documented.map(([, name]) => name).sort()).toEqual([...SETTING_NAMES, ...families].sort());
});

test.each([SMTP, GRAPH])("the manual's defaults are the real ones (%#)", (mail) => {
  const defaults = documented.flatMap(([, name, cell]) =>
    /^ `[^`]+` $/.test(cell) ? [[name, cell.slice(2, -2)]] : [],
  );
  expect(defaults.length).toBeGreaterThan(15);
  expect(readSettings({ ...mail, ...Object.fromEntries(defaults) })).toEqual(readSettings(mail));
});
