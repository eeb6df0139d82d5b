import { existsSync } from "node:fs";
import { isIP } from "node:net";
import { MemqlError } from "../dsl/errors.ts";
import { isMistypedUrl } from "../engine/open-store.ts";
import { checkSigningKey } from "./channels/signing.ts";
import { withoutBrackets } from "./policy/addresses.ts";
import { checkEmailEntry } from "./policy/email.ts";
import { checkSftpEntry } from "./policy/sftp.ts";
import { checkWebhookEntry } from "./policy/webhook.ts";
import { type MailSettings, readMailSettings } from "./settings-mail.ts";
import { type Environment, SETTING_NAMES, SettingsReader } from "./settings-reader.ts";

export { type Environment, type MailSettings, SETTING_NAMES };

export interface Settings {
  database: string;
  packs?: string;
  http: { host: string; port: number } | "off";
  apiToken?: string;
  adminToken?: string;
  /** Token by tag. */
  agentTokens: Map<string, string>;
  /** An agent's own token. */
  agentToken?: string;
  logLevel: string;
  enabled: boolean;
  /** Entries that have been checked, trimmed and freed of blanks. */
  emailAllowlist: string[];
  webhookAllowlist: string[];
  sftpAllowlist: string[];
  privateHosts: string[];
  pollMs: number;
  startupDelayMs: number;
  maxAttempts: number;
  maxPayloadBytes: number;
  timeoutMs: number;
  leaseMs: number;
  backoffBaseMs: number;
  concurrency: number;
  destinationConcurrency: number;
  webhookSigningSecrets: string[];
  retentionDays?: number;
  mail?: MailSettings;
  /** `MEMQL_OUTBOUND_CREDENTIAL_NAME` by `NAME`. */
  credentials: Map<string, string>;
  credentialsDir?: string;
  /** `MEMQL_VAR_NAME` by `NAME`. */
  variables: Map<string, string>;
  /** One for each unknown `MEMQL_*` name. */
  warnings: string[];
}

type Tokens = Pick<Settings, "apiToken" | "adminToken" | "agentTokens" | "agentToken">;

const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "fatal", "silent"];

/** Throws one `invalidSetting` error that names every bad variable. A blank value counts as unset. */
export function readSettings(env: Environment): Settings {
  const read = new SettingsReader(env);
  const settings: Settings = {
    database: read.text("MEMQL_DATABASE_DSN", checkDsn) ?? "memql.db",
    packs: read.text("MEMQL_PACKS"),
    http: readHttpAddress(read),
    ...readTokens(read),
    logLevel: read.choice("MEMQL_LOG_LEVEL", LOG_LEVELS) ?? "info",
    enabled: ["true", "1"].includes(read.choice("MEMQL_OUTBOUND_ENABLED", ["true", "false", "1", "0"]) ?? "true"),
    emailAllowlist: read.list("MEMQL_OUTBOUND_EMAIL_ALLOWLIST", checkEmailEntry),
    webhookAllowlist: read.list("MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST", checkWebhookEntry),
    sftpAllowlist: read.list("MEMQL_OUTBOUND_SFTP_ALLOWLIST", checkSftpEntry),
    privateHosts: read.list("MEMQL_OUTBOUND_PRIVATE_HOSTS", checkHost).map((host) => host.toLowerCase()),
    pollMs: read.milliseconds("MEMQL_OUTBOUND_POLL_SECONDS", 15),
    startupDelayMs: read.milliseconds("MEMQL_OUTBOUND_STARTUP_DELAY_SECONDS", 20, 0),
    maxAttempts: read.number("MEMQL_OUTBOUND_MAX_ATTEMPTS", 1, 1_000_000, "whole number") ?? 5,
    maxPayloadBytes: read.number("MEMQL_OUTBOUND_MAX_PAYLOAD_BYTES", 1, 2 ** 30, "whole number") ?? 262_144,
    timeoutMs: read.milliseconds("MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS", 10),
    leaseMs: read.milliseconds("MEMQL_OUTBOUND_CLAIM_TTL_SECONDS", 300),
    backoffBaseMs: read.milliseconds("MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS", 30, 0),
    concurrency: read.number("MEMQL_OUTBOUND_CONCURRENCY", 1, 100_000, "whole number") ?? 1024,
    destinationConcurrency: read.number("MEMQL_OUTBOUND_DESTINATION_CONCURRENCY", 1, 100_000, "whole number") ?? 64,
    webhookSigningSecrets: read.list("MEMQL_OUTBOUND_WEBHOOK_SIGNING_SECRETS", checkSigningKey),
    retentionDays: read.number("MEMQL_OUTBOUND_RETENTION_DAYS", 0.00001, 36_500, "number"),
    mail: readMailSettings(read),
    credentials: read.prefixed("MEMQL_OUTBOUND_CREDENTIAL_"),
    credentialsDir: read.text("MEMQL_OUTBOUND_CREDENTIALS_DIR", checkFolder),
    variables: read.prefixed("MEMQL_VAR_"),
    warnings: read.unknownNames(),
  };
  if (settings.leaseMs <= settings.timeoutMs) {
    read.refuse(
      "MEMQL_OUTBOUND_CLAIM_TTL_SECONDS",
      `${settings.leaseMs / 1000} does not exceed MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS (${settings.timeoutMs / 1000}), so a second node could take a row that is still being sent; raise it, or lower the timeout`,
    );
  }
  if (read.problems.length === 0) return settings;
  // A misspelt name is often why a variable is missing.
  throw new MemqlError("invalidSetting", [...read.problems, ...settings.warnings].join("\n"));
}

/** A node without its credentials would fail every row that needs one. */
function checkFolder(path: string): string | undefined {
  return existsSync(`${path}/`) ? undefined : "it names no folder; create or mount it, or correct the path";
}

function checkDsn(dsn: string): string | undefined {
  if (!isMistypedUrl(dsn)) return undefined;
  return "write the path of a SQLite file, or a URL such as postgres://user:password@host/database";
}

function checkHost(host: string): string | undefined {
  if (isIP(withoutBrackets(host)) || /^[\p{L}\p{M}\p{N}_.-]+$/u.test(host)) return undefined;
  return "is not one host name or IP address; write it like erp.internal, with no scheme, port, range or wildcard";
}

function readHttpAddress(read: SettingsReader): Settings["http"] {
  const address = read.text("MEMQL_HTTP_ADDRESS") ?? "127.0.0.1:8080";
  if (address.toLowerCase() === "off") return "off";
  const [, ipv6, name, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d+)$/i.exec(address) ?? [];
  const host = ipv6 ?? name;
  if (host !== undefined && Number(port) <= 65535) return { host, port: Number(port) };
  read.refuse("MEMQL_HTTP_ADDRESS", "write host:port, such as 127.0.0.1:8080, 0.0.0.0:8080 or [::1]:8080, or off");
  return "off";
}

function checkToken(token: string): string | undefined {
  return /^[!-~]+$/.test(token)
    ? undefined
    : "has a space or a character outside ASCII, which a bearer token cannot carry";
}

function readTokens(read: SettingsReader): Tokens {
  const owners = new Map<string, string>();
  const checkFor = (owner: string) => (token: string) => {
    const earlier = owners.get(token);
    if (earlier !== undefined)
      return `has the same token as ${earlier}, so one would have the rights of both; give each its own`;
    owners.set(token, owner);
    return checkToken(token);
  };
  const adminToken = read.text("MEMQL_ADMIN_TOKEN", checkFor("MEMQL_ADMIN_TOKEN"));
  const apiToken = read.text("MEMQL_API_TOKEN", checkFor("MEMQL_API_TOKEN"));
  const agentTokens = new Map<string, string>();
  read.list("MEMQL_AGENT_TOKENS", (entry) => {
    const [, tag, token] = /^([^\s=]+)\s*=\s*([^=\s].*)$/s.exec(entry) ?? [];
    if (tag === undefined || token === undefined) return "is not written as tag=token";
    if (agentTokens.has(tag)) return "has the same tag as an earlier entry; give each tag one token";
    agentTokens.set(tag, token);
    return checkFor("an earlier entry")(token);
  });
  return { apiToken, adminToken, agentTokens, agentToken: read.text("MEMQL_AGENT_TOKEN", checkToken) };
}
