import { randomUUID, X509Certificate } from "node:crypto";
import { createSecureContext, type SecureContext, type SecureContextOptions } from "node:tls";
import { messageOf } from "../../dsl/errors.ts";
import { Refusal } from "../policy/refusal.ts";
import { type Credential, optionalPart } from "./credentials.ts";

export interface TlsIdentity {
  /** New with each value of the credential, so that a rotated one shares no socket or session with the old. */
  id: string;
  context: SecureContext;
}

function tlsOptions(credential: Credential): SecureContextOptions {
  const { text } = credential;
  if (!credential.parts) return text.includes("PRIVATE KEY-----") ? { cert: text, key: text } : { ca: text };
  const [cert, key, ca, passphrase, pfx] = ["cert", "key", "ca", "passphrase", "pfx"].map((part) =>
    optionalPart(credential, part),
  );
  if (!cert !== !key || !(cert || ca || pfx)) {
    throw new Refusal("config", `credential ${credential.name} must have "cert" and "key", or "pfx", or "ca", for TLS`);
  }
  return { cert, key, ca, passphrase, pfx: pfx && Buffer.from(pfx, "base64") };
}

/** A client certificate, a private CA, or both. Throws a `Refusal`. */
export function tlsIdentity(credential: Credential): TlsIdentity {
  const options = tlsOptions(credential);
  try {
    // createSecureContext takes any text for a CA, and then trusts nothing.
    if (typeof options.ca === "string") new X509Certificate(options.ca);
    return { id: randomUUID(), context: createSecureContext(options) };
  } catch (error) {
    const fix = "give certificates and keys as PEM, with a passphrase if the key has one";
    throw new Refusal("config", `credential ${credential.name} is not usable for TLS (${messageOf(error)}); ${fix}`);
  }
}
