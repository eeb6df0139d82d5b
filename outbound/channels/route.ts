/** From a row's addressing to the address and the credentials that it has today. */
import { Refusal } from "../policy/refusal.ts";
import type { Addressing } from "../transports/message.ts";
import { type Credential, type CredentialResolver, originOf, plainValue } from "./credentials.ts";
import { CREDENTIAL_KEYS, secretAddressName } from "./names.ts";
import { secretsOfAddress } from "./secrets.ts";

export interface Route {
  /** A direct row's target, or else the connection's or the channel's address, with `credential:NAME` resolved. */
  address: string;
  /** Each is present if the connection or the channel names it, and its `origins` admit the address. */
  credential?: Credential;
  signingCredential?: Credential;
  tlsCredential?: Credential;
}

/** As it was written, so a secret one is still `credential:NAME`. */
export function writtenAddress(addressing: Addressing): string | undefined {
  return addressing.kind === "direct" ? addressing.target : (addressing.connection ?? addressing.channel).address;
}

/** The credential that holds the address, if the address is a secret. A direct row can never name one. */
export function addressCredentialName(addressing: Addressing): string | undefined {
  return addressing.kind === "direct" ? undefined : secretAddressName(writtenAddress(addressing) ?? "");
}

export function resolveAddress(addressing: Addressing, credentials: CredentialResolver): string {
  const name = addressCredentialName(addressing);
  const address = name === undefined ? writtenAddress(addressing) : plainValue(credentials.get(name));
  if (address !== undefined) return address;
  throw new Refusal(
    "config",
    "the channel has no address and the row names no connection; give the channel an address",
  );
}

export function mayGoTo(credential: Credential, address: string): boolean {
  if (!credential.origins) return true;
  const url = URL.parse(address);
  return url !== null && credential.origins.includes(originOf(url));
}

export function checkOrigins(credential: Credential, address: string): void {
  if (mayGoTo(credential, address)) return;
  const fix = "correct the address, or add its origin to the credential";
  throw new Refusal("policy", `the origins of credential ${credential.name} do not include this address; ${fix}`);
}

/** Where no allowlist entry vouches for the address, whoever edits a connection could point a credential anywhere. */
export function requireOrigins(route: Route, where: string): void {
  for (const key of CREDENTIAL_KEYS) {
    const credential = route[key];
    if (!credential || credential.origins) continue;
    const example = '{"value": "…", "origins": ["https://api.example.com"]}';
    throw new Refusal("config", `credential ${credential.name} must list its origins ${where}, as in ${example}`);
  }
}

/** Throws a `Refusal`. Adds to `secrets` as it goes, so that even its own errors can be redacted. */
export function resolveRoute(
  addressing: Addressing,
  credentials: CredentialResolver,
  agent: boolean,
  secrets: string[],
): Route {
  if (addressing.kind === "direct") return { address: addressing.target };
  const route: Route = { address: resolveAddress(addressing, credentials) };
  if (addressCredentialName(addressing) !== undefined) secrets.push(...secretsOfAddress(route.address));
  const source = addressing.connection ?? addressing.channel;
  for (const key of CREDENTIAL_KEYS) {
    const name = source[key];
    if (name === undefined) continue;
    const credential = credentials.get(name);
    secrets.push(...credential.secrets);
    checkOrigins(credential, route.address);
    route[key] = credential;
  }
  if (agent) requireOrigins(route, "on an agent");
  return route;
}
