/** Whether the credentials that channels and connections name would work on this node. Nothing is sent. */
import { messageOf } from "../../dsl/errors.ts";
import { Refusal } from "../policy/refusal.ts";
import type { Settings } from "../settings.ts";
import { authValue, oauthClient } from "./auth.ts";
import type { Channel, Connection } from "./channel.ts";
import { addressProblem, mediumOf } from "./connection.ts";
import { type Credential, type CredentialResolver, createCredentialResolver, plainValue } from "./credentials.ts";
import { keyListSigner } from "./http-plan.ts";
import { CREDENTIAL_KEYS, secretAddressName } from "./names.ts";
import { checkOrigins } from "./route.ts";
import { tlsIdentity } from "./tls.ts";

type Key = (typeof CREDENTIAL_KEYS)[number];

export interface CredentialCheck {
  name: string;
  /** Such as `channel taxInvoices` or `connection acme`. */
  namedBy: string;
  key: Key | "address";
  /** Absent when the credential is fit for its use. It never quotes a value. */
  problem?: string;
}

/** Reads a credential as a send would, and throws what that would throw. */
type Use = (credential: Credential) => unknown;

async function readSftpLogin(credential: Credential): Promise<unknown> {
  return (await import("../transports/sftp/login.ts")).readLogin(credential);
}

function useOf({ medium, auth, signing }: Channel, key: Key): Use | undefined {
  if (medium === "sftp" && key === "credential") return readSftpLogin;
  if (medium !== "webhook") return undefined;
  switch (key) {
    case "credential":
      if (auth === "none") return undefined;
      return auth === "oauth2" ? oauthClient : (credential) => authValue(auth, credential);
    case "signingCredential":
      return { none: undefined, standardWebhooks: keyListSigner, hmacSha256: plainValue }[signing];
    case "tlsCredential":
      return tlsIdentity;
  }
}

async function problemOf(check: () => unknown): Promise<string | undefined> {
  try {
    await check();
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** A connection does not say which channel it serves, so a credential that fits any one of them passes. */
async function misfit(credential: Credential, key: Key, channels: readonly Channel[]): Promise<string | undefined> {
  const uses = channels.flatMap((channel) => useOf(channel, key) ?? []);
  const problems = await Promise.all(uses.map((use) => problemOf(() => use(credential))));
  return problems.includes(undefined) ? undefined : problems[0];
}

async function checkSource(
  source: Channel | Connection,
  channels: readonly Channel[],
  credentials: CredentialResolver,
): Promise<CredentialCheck[]> {
  const namedBy = "code" in source ? `connection ${source.code}` : `channel ${source.name}`;
  const checks: CredentialCheck[] = [];
  const addressName = secretAddressName(source.address ?? "");
  let address = addressName === undefined ? source.address : undefined;
  if (addressName !== undefined) {
    const problem = await problemOf(() => {
      const value = plainValue(credentials.get(addressName));
      const wrong = addressProblem(value, "code" in source ? mediumOf(value) : source.medium);
      if (wrong) throw new Refusal("config", `the address in credential ${addressName} ${wrong}`);
      address = value;
    });
    checks.push({ name: addressName, namedBy, key: "address", problem });
  }
  const medium = address === undefined ? undefined : mediumOf(address);
  const served = "code" in source ? channels.filter((channel) => channel.medium === medium) : [source];
  for (const key of CREDENTIAL_KEYS) {
    const name = source[key];
    if (name === undefined) continue;
    const problem =
      (await problemOf(() => {
        const credential = credentials.get(name);
        if (address !== undefined) checkOrigins(credential, address);
      })) ?? (await misfit(credentials.get(name), key, served));
    checks.push({ name, namedBy, key, problem });
  }
  return checks;
}

/** One entry for each place where a credential is named. An agent holds its own, so its connections are left out. */
export async function checkCredentials(
  settings: Pick<Settings, "credentials" | "credentialsDir">,
  channels: readonly Channel[],
  connections: readonly Connection[],
): Promise<CredentialCheck[]> {
  const credentials = createCredentialResolver(settings);
  const sources = [...channels, ...connections.filter(({ agentTag }) => !agentTag)];
  return (await Promise.all(sources.map((source) => checkSource(source, channels, credentials)))).flat();
}
