import { createHmac, createPrivateKey, createSecretKey, hash, sign } from "node:crypto";
import { Refusal } from "../policy/refusal.ts";

/** Appends the headers that sign one attempt to a flat list of names and values. */
export type Signer = (headers: string[], rowId: string, body: Buffer) => void;

/** One entry of `webhook-signature`, such as `v1,…`. */
type SigningKey = (prefix: string, body: Buffer) => string;

const MIN_HMAC_BYTES = 16;
const ED25519_PKCS8_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");
const HOW_TO_MAKE_ONE = 'make one with: echo "whsec_$(openssl rand -base64 32)"';

/** The key, or what is wrong with it. */
function parseSigningKey(text: string): SigningKey | string {
  const [, kind, base64] = /^(whsec|whsk)_([A-Za-z0-9+/]+={0,2})$/.exec(text) ?? [];
  if (!base64) return `is not whsec_ or whsk_ followed by base64; ${HOW_TO_MAKE_ONE}`;
  const bytes = Buffer.from(base64, "base64");
  if (kind === "whsec") {
    if (bytes.length < MIN_HMAC_BYTES) return `is under ${MIN_HMAC_BYTES} bytes; ${HOW_TO_MAKE_ONE}`;
    const secret = createSecretKey(bytes);
    return (prefix, body) => `v1,${createHmac("sha256", secret).update(prefix).update(body).digest("base64")}`;
  }
  // The 64-byte form is the seed followed by the public key.
  if (bytes.length !== 32 && bytes.length !== 64) return "is not an Ed25519 secret key, which has 32 or 64 bytes";
  const der = Buffer.concat([ED25519_PKCS8_PREFIX, bytes.subarray(0, 32)]);
  const key = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  return (prefix, body) => `v1a,${sign(null, Buffer.concat([Buffer.from(prefix), body]), key).toString("base64")}`;
}

/** What is wrong with a Standard Webhooks key, worded to follow its name. It never quotes the key. */
export function checkSigningKey(text: string): string | undefined {
  const key = parseSigningKey(text);
  return typeof key === "string" ? key : undefined;
}

/** The row's id where the standard allows it (a full stop would make the signed text ambiguous), or else its digest. */
export function webhookId(rowId: string): string {
  if (/^[\w:-]{1,128}$/.test(rowId)) return rowId;
  return `~${hash("sha256", rowId, "base64url")}`;
}

/** Signs with every key, so that a receiver may hold the old one or the new one. `source` names the keys in errors. */
export function standardSigner(texts: readonly string[], source: string): Signer {
  const keys = texts.map((text, index) => {
    const key = parseSigningKey(text);
    if (typeof key === "string") throw new Refusal("config", `key ${index + 1} of ${source} ${key}`);
    return key;
  });
  if (keys.length === 0) throw new Refusal("config", `${source} holds no key; ${HOW_TO_MAKE_ONE}`);
  return (headers, rowId, body) => {
    const id = webhookId(rowId);
    const time = String(Math.floor(Date.now() / 1000));
    let signatures = "";
    for (const key of keys) signatures += (signatures && " ") + key(`${id}.${time}.`, body);
    headers.push("webhook-id", id, "webhook-timestamp", time, "webhook-signature", signatures);
  };
}

export function hmacSigner(secret: string, header: string): Signer {
  return (headers, _rowId, body) => {
    headers.push(header, createHmac("sha256", secret).update(body).digest("hex"));
  };
}
