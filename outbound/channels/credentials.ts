import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../policy/refusal.ts";
import type { Settings } from "../settings.ts";
import { isCredentialName } from "./names.ts";
import { piecesOf, secretsOfParts } from "./secrets.ts";

export interface Credential {
  name: string;
  /** The whole value, without the blanks around it. */
  text: string;
  /** The members of a value that is a JSON object. */
  parts?: Readonly<Record<string, unknown>>;
  /** The only origins that it may be used for. */
  origins?: readonly string[];
  /** What must never appear in a report. */
  secrets: readonly string[];
}

export interface CredentialResolver {
  /** The same object for as long as the value stays the same. Throws a `Refusal` if it is missing or malformed. */
  get(name: string): Credential;
  names(): string[];
}

/** A text member of a credential that is a JSON object. */
export function optionalPart(credential: Credential, part: string): string | undefined {
  const value = credential.parts?.[part];
  if (value === undefined || value === null || value === "") return undefined;
  if (typeof value === "string") return value;
  throw new Refusal("config", `"${part}" of credential ${credential.name} must be a string; put it in quotes`);
}

export function requiredPart(credential: Credential, part: string): string {
  const value = optionalPart(credential, part);
  if (value !== undefined) return value;
  throw new Refusal("config", `credential ${credential.name} must be a JSON object with "${part}" for this use`);
}

/** The value of a credential with one part: a plain string, or `value` in an object that also lists `origins`. */
export function plainValue(credential: Credential): string {
  return credential.parts ? requiredPart(credential, "value") : credential.text;
}

/** `scheme://host:port`, without a default port. `URL.origin` is "null" for sftp. */
export function originOf(url: URL): string {
  const port = url.port === "" || (url.protocol === "sftp:" && url.port === "22") ? "" : `:${url.port}`;
  return `${url.protocol}//${url.hostname.toLowerCase().replace(/\.$/, "")}${port}`;
}

function parseOrigins(name: string, origins: unknown): string[] {
  const problem = `"origins" of credential ${name} must be a list such as ["https://api.example.com"], without paths`;
  if (!Array.isArray(origins)) throw new Refusal("config", problem);
  return origins.map((origin: unknown) => {
    const url = typeof origin === "string" ? URL.parse(origin) : null;
    if (!url?.host || url.pathname.length > 1) throw new Refusal("config", problem);
    return originOf(url);
  });
}

function parseCredential(name: string, text: string): Credential {
  // Read as UTF-8, a UTF-16 or binary file would otherwise sign and log in with the wrong bytes.
  if (/[\0\uFFFD]/.test(text)) {
    throw new Refusal("config", `credential ${name} is not UTF-8 text; save it as UTF-8, with binary parts in base64`);
  }
  if (!/^[ \t]*\{/m.test(text)) return { name, text, secrets: piecesOf(text) };
  if (!text.startsWith("{")) {
    throw new Refusal("config", `credential ${name} has text above its JSON object; leave only the object`);
  }
  let parts: Record<string, unknown>;
  try {
    parts = JSON.parse(text);
  } catch {
    // The parser's own message quotes the text.
    const fix = 'correct it, or write a secret that starts with a brace as {"value": "…"}';
    throw new Refusal("config", `credential ${name} starts with "{" but is not valid JSON; ${fix}`);
  }
  const origins = parts.origins === undefined ? undefined : parseOrigins(name, parts.origins);
  return { name, text, parts, origins, secrets: secretsOfParts(parts) };
}

function readCredentialFile(folder: string, name: string): string | undefined {
  try {
    return readFileSync(join(folder, name), "utf8");
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return undefined;
    const message = `the file ${name} in MEMQL_OUTBOUND_CREDENTIALS_DIR cannot be read (${code})`;
    // Running out of descriptors passes, so it must not fail the row.
    throw code === "EMFILE" || code === "ENFILE" ? new Error(message) : new Refusal("config", message);
  }
}

function listCredentialFiles(folder: string): string[] {
  try {
    return readdirSync(folder).filter(isCredentialName);
  } catch {
    return [];
  }
}

/** Credentials from the environment, or else from files, which are read at each use so that rotation needs no restart. */
export function createCredentialResolver(
  settings: Pick<Settings, "credentials" | "credentialsDir">,
): CredentialResolver {
  const { credentials, credentialsDir } = settings;
  const parsed = new Map<string, Credential>();

  function read(name: string): string | undefined {
    if (!isCredentialName(name)) return undefined;
    return credentials.get(name)?.trim() || (credentialsDir && readCredentialFile(credentialsDir, name)?.trim());
  }

  return {
    get(name) {
      const text = read(name);
      if (!text) {
        parsed.delete(name);
        const fix = `set MEMQL_OUTBOUND_CREDENTIAL_${name} or put the file ${name} in MEMQL_OUTBOUND_CREDENTIALS_DIR`;
        throw new Refusal("config", `credential ${name} is not set here; ${fix}`);
      }
      const known = parsed.get(name);
      if (known?.text === text) return known;
      const credential = parseCredential(name, text);
      parsed.set(name, credential);
      return credential;
    },
    names: () =>
      [...new Set([...credentials.keys(), ...(credentialsDir ? listCredentialFiles(credentialsDir) : [])])].sort(),
  };
}
