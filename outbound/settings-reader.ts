import { suggest } from "../dsl/nearest.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export const SETTING_NAMES = [
  "MEMQL_DATABASE_DSN",
  "MEMQL_PACKS",
  "MEMQL_HTTP_ADDRESS",
  "MEMQL_API_TOKEN",
  "MEMQL_ADMIN_TOKEN",
  "MEMQL_AGENT_TOKENS",
  "MEMQL_AGENT_TOKEN",
  "MEMQL_LOG_LEVEL",
  "MEMQL_OUTBOUND_ENABLED",
  "MEMQL_OUTBOUND_EMAIL_ALLOWLIST",
  "MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST",
  "MEMQL_OUTBOUND_SFTP_ALLOWLIST",
  "MEMQL_OUTBOUND_PRIVATE_HOSTS",
  "MEMQL_OUTBOUND_POLL_SECONDS",
  "MEMQL_OUTBOUND_STARTUP_DELAY_SECONDS",
  "MEMQL_OUTBOUND_MAX_ATTEMPTS",
  "MEMQL_OUTBOUND_MAX_PAYLOAD_BYTES",
  "MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS",
  "MEMQL_OUTBOUND_CLAIM_TTL_SECONDS",
  "MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS",
  "MEMQL_OUTBOUND_CONCURRENCY",
  "MEMQL_OUTBOUND_DESTINATION_CONCURRENCY",
  "MEMQL_OUTBOUND_WEBHOOK_SIGNING_SECRETS",
  "MEMQL_OUTBOUND_RETENTION_DAYS",
  "MEMQL_OUTBOUND_CREDENTIALS_DIR",
  "MEMQL_EMAIL_TRANSPORT",
  "MEMQL_EMAIL_SENDER",
  "MEMQL_EMAIL_FROM_NAME",
  "MEMQL_EMAIL_CA_FILE",
  "MEMQL_EMAIL_SMTP_HOST",
  "MEMQL_EMAIL_SMTP_PORT",
  "MEMQL_EMAIL_SMTP_USERNAME",
  "MEMQL_EMAIL_SMTP_PASSWORD",
  "MEMQL_EMAIL_SMTP_TLS",
  "MEMQL_EMAIL_AZURE_TENANT_ID",
  "MEMQL_EMAIL_AZURE_CLIENT_ID",
  "MEMQL_EMAIL_AZURE_CLIENT_SECRET",
  "MEMQL_EMAIL_AZURE_AUTHORITY_HOST",
  "MEMQL_EMAIL_GRAPH_URL",
] as const;
export type SettingName = (typeof SETTING_NAMES)[number];

const PREFIXES = ["MEMQL_VAR_", "MEMQL_OUTBOUND_CREDENTIAL_", "MEMQL_TEST_"] as const;

/** Past about 24 days a timer overflows and fires at once. */
const LONGEST_SECONDS = 2_000_000;

/** Says what is wrong with a value, without quoting a secret; undefined when it is fine. */
type Check = (value: string) => string | undefined;

/** Reads typed values and gathers the problems, so that one failed start shows all of them. */
export class SettingsReader {
  readonly problems: string[] = [];
  readonly #env: Environment;

  constructor(env: Environment) {
    // JavaScript callers pass numbers and booleans, which `process.env` would turn into text too.
    this.#env = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value?.toString()]));
  }

  refuse(name: SettingName, problem: string): undefined {
    this.problems.push(`${name}: ${problem}`);
  }

  text(name: SettingName, check?: Check): string | undefined {
    const value = this.#env[name]?.trim() || undefined;
    const problem = value === undefined ? undefined : check?.(value);
    if (problem !== undefined) this.refuse(name, problem);
    return value;
  }

  /** A problem is worded to follow "entry 2", since an entry may be a secret. */
  list(name: SettingName, check?: Check): string[] {
    const entries = (this.text(name) ?? "").split(",").map((entry) => entry.trim());
    for (const [index, entry] of entries.entries()) {
      const problem = entry === "" ? undefined : check?.(entry);
      if (problem !== undefined) this.refuse(name, `entry ${index + 1} ${problem}`);
    }
    return entries.filter(Boolean);
  }

  choice<const T extends string>(name: SettingName, choices: readonly T[]): T | undefined {
    const value = this.text(name);
    if (value === undefined) return undefined;
    const chosen = choices.find((choice) => choice === value.toLowerCase());
    return chosen ?? this.refuse(name, `${JSON.stringify(value)} is not one of ${choices.join(", ")}`);
  }

  /** A refused number is NaN, so no comparison with it adds a second, misleading problem. */
  number(name: SettingName, least: number, most: number, form: "whole number" | "number"): number | undefined {
    const value = this.text(name);
    if (value === undefined) return undefined;
    const digits = form === "number" ? /^(\d+|\d*\.\d+)$/ : /^\d+$/;
    if (digits.test(value) && Number(value) >= least && Number(value) <= most) return Number(value);
    this.refuse(name, `${JSON.stringify(value)} is not a ${form} from ${least} to ${most}`);
    return Number.NaN;
  }

  milliseconds(name: SettingName, defaultSeconds: number, leastSeconds = 0.001): number {
    return Math.round((this.number(name, leastSeconds, LONGEST_SECONDS, "number") ?? defaultSeconds) * 1000);
  }

  /** The values of `PREFIX_NAME` by `NAME`, as they were given. */
  prefixed(prefix: (typeof PREFIXES)[number]): Map<string, string> {
    const values = new Map<string, string>();
    for (const [name, value] of Object.entries(this.#env)) {
      if (name.startsWith(prefix) && value?.trim()) values.set(name.slice(prefix.length), value);
    }
    return values;
  }

  unknownNames(): string[] {
    const known = new Set<string>(SETTING_NAMES);
    return Object.keys(this.#env)
      .filter((name) => /^memql_/i.test(name) && !known.has(name) && !PREFIXES.some((start) => name.startsWith(start)))
      .map((name) => `${name} is not a setting and has no effect${suggest(name, known)}`);
  }
}
