import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { withoutBrackets } from "./policy/addresses.ts";
import { parseMailbox } from "./policy/email.ts";
import type { SettingName, SettingsReader } from "./settings-reader.ts";

interface Trust {
  /** PEM certificates that replace the public authorities. */
  ca?: string;
}

export interface SmtpSettings extends Trust {
  transport: "smtp";
  host: string;
  port: number;
  username?: string;
  password?: string;
  tls: "starttls" | "implicit" | "none";
}

export interface GraphSettings extends Trust {
  transport: "graph";
  tenantId: string;
  clientId: string;
  clientSecret: string;
  /** Both are origins. */
  authorityHost: string;
  graphUrl: string;
}

export type MailSettings = { sender: string; fromName?: string } & (
  | { transport: "log" }
  | SmtpSettings
  | GraphSettings
);

const SMTP_SIGNS = ["MEMQL_EMAIL_SMTP_HOST", "MEMQL_EMAIL_SMTP_USERNAME", "MEMQL_EMAIL_SMTP_PASSWORD"] as const;
const GRAPH_SIGNS = [
  "MEMQL_EMAIL_AZURE_TENANT_ID",
  "MEMQL_EMAIL_AZURE_CLIENT_ID",
  "MEMQL_EMAIL_AZURE_CLIENT_SECRET",
] as const;

export function readMailSettings(read: SettingsReader): MailSettings | undefined {
  const transport = chooseTransport(read);
  if (transport === undefined) return undefined;
  const sender = read.text("MEMQL_EMAIL_SENDER", (value) =>
    parseMailbox(value)
      ? undefined
      : "write one bare address, such as billing@example.com, with any name in MEMQL_EMAIL_FROM_NAME",
  );
  const fromName = read.text("MEMQL_EMAIL_FROM_NAME", (value) =>
    /\p{Cc}/u.test(value) ? "write the name on one line, with no control character" : undefined,
  );
  if (transport === "log") return { transport, sender: sender ?? "outbound@localhost", fromName };
  return {
    sender: required(read, "MEMQL_EMAIL_SENDER", "mail needs a From address"),
    fromName,
    ca: readAuthorities(read),
    ...(transport === "smtp" ? readSmtp(read) : readGraph(read)),
  };
}

function chooseTransport(read: SettingsReader): MailSettings["transport"] | undefined {
  if (read.text("MEMQL_EMAIL_TRANSPORT")) return read.choice("MEMQL_EMAIL_TRANSPORT", ["smtp", "graph", "log"]);
  const smtp = SMTP_SIGNS.some((name) => read.text(name));
  const graph = GRAPH_SIGNS.some((name) => read.text(name));
  if (smtp && graph) {
    return read.refuse("MEMQL_EMAIL_TRANSPORT", "both SMTP and Microsoft Graph have settings; set it to smtp or graph");
  }
  if (smtp || graph) return smtp ? "smtp" : "graph";
  if (read.list("MEMQL_OUTBOUND_EMAIL_ALLOWLIST").length === 0) return undefined;
  return read.refuse(
    "MEMQL_OUTBOUND_EMAIL_ALLOWLIST",
    `it is set, but no mail transport is; set MEMQL_EMAIL_SMTP_HOST for SMTP, or ${GRAPH_SIGNS.join(", ")} for Microsoft Graph, or MEMQL_EMAIL_TRANSPORT=log in development`,
  );
}

function required(read: SettingsReader, name: SettingName, reason: string): string {
  return read.text(name) ?? read.refuse(name, `it is not set, and ${reason}`) ?? "";
}

function readAuthorities(read: SettingsReader): string | undefined {
  const path = read.text("MEMQL_EMAIL_CA_FILE");
  if (path === undefined) return undefined;
  try {
    const pem = readFileSync(path, "utf8");
    // TLS would skip a damaged certificate without a word.
    new X509Certificate(pem);
    return pem;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return read.refuse("MEMQL_EMAIL_CA_FILE", `it names no readable file of PEM certificates (${code})`);
  }
}

function readSmtp(read: SettingsReader): SmtpSettings {
  const host = withoutBrackets(required(read, "MEMQL_EMAIL_SMTP_HOST", "SMTP needs it"));
  if (!isIP(host) && /[\s:/@]/.test(host)) {
    read.refuse(
      "MEMQL_EMAIL_SMTP_HOST",
      "write only the host, such as smtp.example.com, with any port in MEMQL_EMAIL_SMTP_PORT",
    );
  }
  const tls = read.choice("MEMQL_EMAIL_SMTP_TLS", ["starttls", "implicit", "none"]);
  const port = read.number("MEMQL_EMAIL_SMTP_PORT", 1, 65535, "whole number") ?? (tls === "implicit" ? 465 : 587);
  const hasLogin = read.text("MEMQL_EMAIL_SMTP_USERNAME") ?? read.text("MEMQL_EMAIL_SMTP_PASSWORD");
  const login = hasLogin && {
    username: required(read, "MEMQL_EMAIL_SMTP_USERNAME", "a password needs a user name"),
    password: required(read, "MEMQL_EMAIL_SMTP_PASSWORD", "a user name needs a password"),
  };
  return { transport: "smtp", host, port, tls: tls ?? (port === 465 ? "implicit" : "starttls"), ...login };
}

function readGraph(read: SettingsReader): GraphSettings {
  const reason = "Microsoft Graph needs it";
  const tenantId = required(read, "MEMQL_EMAIL_AZURE_TENANT_ID", reason);
  if (/[^\w.-]/.test(tenantId) || /^(common|organizations|consumers)$/i.test(tenantId)) {
    read.refuse("MEMQL_EMAIL_AZURE_TENANT_ID", "write your own tenant's id or domain, such as example.onmicrosoft.com");
  }
  return {
    transport: "graph",
    tenantId,
    clientId: required(read, "MEMQL_EMAIL_AZURE_CLIENT_ID", reason),
    clientSecret: required(read, "MEMQL_EMAIL_AZURE_CLIENT_SECRET", reason),
    authorityHost: readOrigin(read, "MEMQL_EMAIL_AZURE_AUTHORITY_HOST", "https://login.microsoftonline.com"),
    graphUrl: readOrigin(read, "MEMQL_EMAIL_GRAPH_URL", "https://graph.microsoft.com"),
  };
}

/** Always https: the client secret goes to one of these origins, and its token to the other. */
function readOrigin(read: SettingsReader, name: SettingName, standard: string): string {
  const value = read.text(name) ?? standard;
  const url = URL.parse(value.includes("://") ? value : `https://${value}`);
  if (url?.protocol === "https:" && url.href.replace(/\/(v1\.0\/?)?$/, "") === url.origin) return url.origin;
  return read.refuse(name, `write an https address with no path, such as ${standard}`) ?? standard;
}
