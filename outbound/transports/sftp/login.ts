import { createHash } from "node:crypto";
import ssh2, { type ParsedKey, type ServerHostKeyAlgorithm } from "ssh2";
import { type Credential, optionalPart, requiredPart } from "../../channels/credentials.ts";
import { Refusal } from "../../policy/refusal.ts";

/** An SFTP credential, checked. */
export interface Login {
  credentialName: string;
  username: string;
  password?: string;
  key?: ParsedKey;
  /** Those of the pinned host keys. */
  fingerprints: string[];
  /** A server has keys of several types, so it must be asked for a pinned one. Absent if a pin has no type. */
  hostKeyAlgorithms?: ServerHostKeyAlgorithm[];
}

const PIN = /(?:(ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp(?:256|384|521))\s+)?(?:(SHA256:[\w+/]{43})|\b(AAAA[\w+/]{40,}))/;

/** As `ssh-keygen -l` prints it. */
export function fingerprintOf(key: Buffer): string {
  return `SHA256:${createHash("sha256").update(key).digest("base64").replace(/=+$/, "")}`;
}

function readPins(credential: Credential): Pick<Login, "fingerprints" | "hostKeyAlgorithms"> {
  const given = credential.parts?.hostKey;
  const lines = [given ?? []]
    .flat()
    .flatMap((text) => String(text).split("\n"))
    .filter((line) => !/^\s*(#|$)/.test(line));
  // A known_hosts line that starts with @ names a revoked key or an authority, not the server's own key.
  const pins = lines.map((line) => (line.trim().startsWith("@") ? null : PIN.exec(line))).filter((pin) => pin !== null);
  if (pins.length === 0 || pins.length < lines.length) {
    throw new Refusal(
      "config",
      `credential ${credential.name} needs "hostKey": the server's public key ("ssh-ed25519 AAAA…") or its fingerprint ("SHA256:…"); get it from the server's owner`,
    );
  }
  const types = pins.flatMap(([, type]) => (type === "ssh-rsa" ? ["rsa-sha2-512", "rsa-sha2-256", type] : [type]));
  return {
    fingerprints: pins.map(([, , fingerprint, key = ""]) => fingerprint ?? fingerprintOf(Buffer.from(key, "base64"))),
    hostKeyAlgorithms: types.includes(undefined) ? undefined : ([...new Set(types)] as ServerHostKeyAlgorithm[]),
  };
}

function readKey(credential: Credential): ParsedKey | undefined {
  const text = optionalPart(credential, "privateKey");
  if (text === undefined) return undefined;
  const [key] = [ssh2.utils.parseKey(text, optionalPart(credential, "passphrase"))].flat();
  if (key !== undefined && !(key instanceof Error) && key.isPrivateKey()) return key;
  throw new Refusal(
    "config",
    `"privateKey" of credential ${credential.name} cannot be read; give the whole private key file as ssh-keygen wrote it, with its "passphrase" if it has one`,
  );
}

export function readLogin(credential: Credential): Login {
  const username = requiredPart(credential, "username");
  const password = optionalPart(credential, "password");
  const key = readKey(credential);
  if (password === undefined && key === undefined) {
    throw new Refusal("config", `credential ${credential.name} needs "password" or "privateKey" for SFTP`);
  }
  return { credentialName: credential.name, username, password, key, ...readPins(credential) };
}
