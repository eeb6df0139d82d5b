import type { Settings } from "../settings.ts";
import { canonicalHost, literalProblem, type Reach } from "./addresses.ts";
import { Refusal } from "./refusal.ts";

const ANY_PUBLIC_HOST = "https://*";
const LONGEST_URL = 8192;
const SETTING = "MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST";

export interface Admission {
  url: URL;
  reach: Reach;
  /** Admitted by no named prefix, so only a credential that lists this origin may be used there. */
  unlisted: boolean;
}

/** Throws a `Refusal`. `saved` says that the address is an administrator's connection, which `https://*` admits. */
export type WebhookPolicy = (target: string, saved: boolean) => Admission;

/** Whether some server would read a `..` segment in this path: `..%2f`, `..%5c`, `..;/`, `%252e%252e`. */
function climbs(pathname: string): boolean {
  let path = pathname;
  for (let round = 0; round < 4; round++) {
    const decoded = path.replace(/%([0-7][0-9a-f])/gi, (_, hex: string) =>
      String.fromCharCode(Number.parseInt(hex, 16)),
    );
    if (decoded === path) return /[/\\]\.\.(?:$|[/\\;?#\s\0])/.test(path);
    path = decoded;
  }
  return true;
}

/** The URL, or what is wrong with it. The problem never quotes the text, which may hold a password. */
export function parseWebhookUrl(text: string): URL | string {
  if (text.length > LONGEST_URL) return `is over ${LONGEST_URL} characters; put the data in the body`;
  const url = URL.parse(text);
  if (!url || (url.protocol !== "https:" && url.protocol !== "http:")) {
    return "is not an http(s) URL; write it as https://host/path";
  }
  if (url.username || url.password) return 'holds user:pass@; use a channel with auth: "basic" and a credential';
  if (climbs(url.pathname)) return 'has an encoded ".." in its path; write the path that is meant';
  return url;
}

function isWildcard(entry: string): boolean {
  return entry.toLowerCase().replace(/\/$/, "") === ANY_PUBLIC_HOST;
}

/** What is wrong with an entry of the allowlist, worded to follow the entry: "… is not an http(s) URL". */
export function checkWebhookEntry(entry: string): string | undefined {
  if (isWildcard(entry)) return undefined;
  if (entry.includes("*")) return `has a "*", which only the entry ${ANY_PUBLIC_HOST} may; an entry is a URL prefix`;
  const url = parseWebhookUrl(entry);
  if (typeof url === "string") return url;
  if (url.search || url.hash) return "has a query or a fragment; an entry is an origin and a path";
  const problem = literalProblem(url.hostname, "private");
  return problem && `cannot be reached: ${problem}`;
}

function siteOf(url: URL): string {
  return `${url.protocol}//${canonicalHost(url.hostname)}:${url.port}`;
}

/** Ends in a slash, so that a prefix matches whole segments. */
function folderOf(url: URL): string {
  const path = url.pathname.replace(/%[0-9a-f]{2}/gi, (code) => code.toUpperCase());
  return path.endsWith("/") ? path : `${path}/`;
}

export function createWebhookPolicy(
  settings: Pick<Settings, "webhookAllowlist" | "privateHosts">,
  agent: boolean,
): WebhookPolicy {
  const anyPublicHost = settings.webhookAllowlist.some(isWildcard);
  const entries = settings.webhookAllowlist.filter((entry) => !isWildcard(entry)).map((entry) => new URL(entry));
  const plainHosts = entries.filter((url) => url.protocol === "http:").map((url) => url.hostname);
  const privateHosts = new Set([...settings.privateHosts, ...plainHosts].map(canonicalHost));
  const folders = new Map<string, string[]>();
  for (const url of entries) folders.getOrInsert(siteOf(url), []).push(folderOf(url));

  function admit(url: URL, saved: boolean): Admission {
    const secure = url.protocol === "https:";
    if (agent) return { url, reach: secure ? "private" : "privateOnly", unlisted: true };
    const folder = folderOf(url);
    if (folders.get(siteOf(url))?.some((prefix) => folder.startsWith(prefix))) {
      return { url, reach: privateHosts.has(canonicalHost(url.hostname)) ? "private" : "public", unlisted: false };
    }
    if (anyPublicHost && saved && secure && url.port === "") return { url, reach: "public", unlisted: true };
    const note = anyPublicHost ? ` (${ANY_PUBLIC_HOST} admits only saved connections, over https on port 443)` : "";
    const shown = url.origin + url.pathname;
    throw new Refusal("policy", `target ${shown} is not under ${SETTING}${note}; add its prefix, then retry the row`);
  }

  return (target, saved) => {
    const url = parseWebhookUrl(target);
    if (typeof url === "string") throw new Refusal("policy", `the target ${url}`);
    const admission = admit(url, saved);
    const problem = literalProblem(url.hostname, admission.reach);
    if (problem) throw new Refusal("policy", problem);
    return admission;
  };
}
