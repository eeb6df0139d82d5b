import { KEY_PLACEHOLDER } from "../channels/names.ts";
import type { Settings } from "../settings.ts";
import { canonicalHost, literalProblem, type Reach, reachOf, withBrackets } from "./addresses.ts";
import { Refusal } from "./refusal.ts";

interface Place {
  host: string;
  port: number;
  segments: string[];
}

export interface RemoteFile {
  host: string;
  port: number;
  reach: Reach;
  /** As the server takes it: absolute, or relative to the login folder for an address under `/~`. */
  path: string;
  /** For people to read. */
  url: string;
}

/** Throws a `Refusal`. `path` is the channel's, and may hold `{idempotencyKey}`. */
export type SftpPolicy = (address: string, path: string | undefined, idempotencyKey: string) => RemoteFile;

const LONGEST_NAME_BYTES = 255;

/** Windows servers take a backslash for a separator, and drop the spaces and dots at the end of a name. */
function isPlainName(segment: string): boolean {
  return !/[/\\\p{Cc}]|^[. ]+$/u.test(segment);
}

function decodeSegments(pathname: string): string[] | undefined {
  try {
    return pathname.split("/").filter(Boolean).map(decodeURIComponent);
  } catch {
    return undefined;
  }
}

/** The place, or what is wrong with the text. The problem never quotes the text, which may hold a password. */
export function parseSftpAddress(text: string): Place | string {
  const url = URL.parse(text);
  if (url?.protocol !== "sftp:" || url.hostname === "" || url.port === "0") {
    return "is not an SFTP address; write it as sftp://host:port/folder";
  }
  if (url.username || url.password) return "holds a user or a password; those belong in the credential";
  const segments = decodeSegments(url.pathname);
  if (/[*?#]/.test(text) || !segments?.every(isPlainName)) {
    return "has a wildcard, a query, an encoded separator or a stray % in it; write the folder that is meant";
  }
  return { host: canonicalHost(url.hostname), port: Number(url.port || 22), segments };
}

/** What is wrong with an entry of the allowlist, worded to follow the entry. */
export function checkSftpEntry(entry: string): string | undefined {
  const place = parseSftpAddress(entry);
  if (typeof place === "string") return place;
  const problem = literalProblem(place.host, "private");
  return problem && `cannot be reached: ${problem}`;
}

/** `../a:b` gives `%2E.%2Fa%3Ab`. The `%` is encoded too, so two keys never share a name. */
function keyAsName(key: string): string {
  return key.replace(/[%/\\:*?"<>|\p{Cc}]|^[.~ ]|[. ]$/gu, (character) =>
    Buffer.from(character).toString("hex").toUpperCase().replace(/../g, "%$&"),
  );
}

function nameSegments(path: string, key: string): string[] {
  const segments = path
    .replaceAll(KEY_PLACEHOLDER, () => keyAsName(key))
    .split("/")
    .filter(Boolean);
  if (path.endsWith("/") || segments.length === 0 || !segments.every(isPlainName)) {
    throw new Refusal(
      "config",
      `the channel's path ${path} names no file under its address; write it like "/pay-${KEY_PLACEHOLDER}.csv"`,
    );
  }
  if (segments.some((segment) => Buffer.byteLength(segment) > LONGEST_NAME_BYTES)) {
    throw new Refusal(
      "config",
      `the file's name is over ${LONGEST_NAME_BYTES} bytes; enqueue it with a shorter idempotencyKey`,
    );
  }
  return segments;
}

function isUnder(place: Place, entry: Place | string): boolean {
  if (typeof entry === "string" || entry.host !== place.host || entry.port !== place.port) return false;
  return entry.segments.every((segment, index) => segment === place.segments[index]);
}

export function createSftpPolicy(
  settings: Pick<Settings, "sftpAllowlist" | "privateHosts">,
  agent: boolean,
): SftpPolicy {
  const entries = settings.sftpAllowlist.map(parseSftpAddress);
  return (address, path, idempotencyKey) => {
    const folder = parseSftpAddress(address);
    if (typeof folder === "string") throw new Refusal("policy", `the address ${folder}`);
    const { host, port } = folder;
    const segments = [...folder.segments, ...nameSegments(path ?? KEY_PLACEHOLDER, idempotencyKey)];
    const url = `sftp://${withBrackets(host)}:${port}/${segments.join("/")}`;
    if (!agent && !entries.some((entry) => isUnder({ host, port, segments: segments.slice(0, -1) }, entry))) {
      throw new Refusal(
        "policy",
        `target ${url} is not under MEMQL_OUTBOUND_SFTP_ALLOWLIST; add its folder, then retry the row`,
      );
    }
    const reach = agent ? "private" : reachOf(host, settings.privateHosts);
    const problem = literalProblem(host, reach);
    if (problem) throw new Refusal("policy", problem);
    return {
      host,
      port,
      reach,
      url,
      path: segments[0] === "~" ? segments.slice(1).join("/") : `/${segments.join("/")}`,
    };
  };
}
