/** What a webhook channel's request needs, worked out with no network. Everything here throws a `Refusal`. */
import { Refusal } from "../policy/refusal.ts";
import { parseWebhookUrl } from "../policy/webhook.ts";
import { authValue, type OAuthClient, oauthClient } from "./auth.ts";
import type { Channel, Connection } from "./channel.ts";
import { type Credential, plainValue } from "./credentials.ts";
import { KEY_PLACEHOLDER } from "./names.ts";
import type { Route } from "./route.ts";
import { hmacSigner, type Signer, standardSigner } from "./signing.ts";
import { type TlsIdentity, tlsIdentity } from "./tls.ts";

export interface HttpPlan {
  /** The header that carries a fixed credential. */
  auth?: [name: string, value: string];
  oauth?: OAuthClient;
  signer?: Signer;
  tls?: TlsIdentity;
}

/** The address with the path after it. The key is encoded, and stays inside the segment or query value that it is in. */
export function channelUrl(address: string, path: string | undefined, idempotencyKey: string): string {
  if (path === undefined) return address;
  const base = parseWebhookUrl(address);
  if (typeof base === "string") throw new Refusal("policy", `the address ${base}`);
  const filled = path.replaceAll(KEY_PLACEHOLDER, encodeURIComponent(idempotencyKey.toWellFormed()));
  const [segments = "", ...query] = filled.split("?");
  if (/\/(\.|%2e){1,2}(\/|$)/i.test(segments)) {
    throw new Refusal("config", `the idempotencyKey would be read as a step up the path ${path}; use another key`);
  }
  const search = [base.search.slice(1), query.join("?")].filter(Boolean).join("&");
  return `${base.origin}${base.pathname.replace(/\/$/, "")}${segments}${search && `?${search}`}`;
}

/** A credential is the same object until it is rotated, so what is made from it lives exactly as long. */
function perCredential<Made>(make: (credential: Credential) => Made): (credential: Credential) => Made {
  const made = new WeakMap<Credential, Made>();
  return (credential) => made.getOrInsertComputed(credential, make);
}

export function keyListSigner(credential: Credential): Signer {
  const keys = plainValue(credential).split(/[\s,]+/);
  return standardSigner(keys.filter(Boolean), `credential ${credential.name}`);
}

export type PlanHttp = (route: Route, channel: Channel, connection: Connection | undefined) => HttpPlan;

export function createHttpPlanner(): PlanHttp {
  const signerOf = perCredential(keyListSigner);
  const identityOf = perCredential(tlsIdentity);
  const clientOf = perCredential(oauthClient);

  return (route, channel, connection) => {
    function needed(key: "credential" | "signingCredential", use: string): Credential {
      const credential = route[key];
      if (credential) return credential;
      const owner = connection ? `connection ${connection.code}` : `channel ${channel.name}`;
      throw new Refusal("config", `${owner} names no ${key}, which "${use}" needs; add one, then retry the row`);
    }

    const { auth, signing } = channel;
    const plan: HttpPlan = {};
    if (auth === "oauth2") plan.oauth = clientOf(needed("credential", auth));
    else if (auth !== "none") {
      plan.auth = [channel.authHeader ?? "Authorization", authValue(auth, needed("credential", auth))];
    }
    if (signing === "standardWebhooks") plan.signer = signerOf(needed("signingCredential", signing));
    if (signing === "hmacSha256" && channel.signatureHeader) {
      plan.signer = hmacSigner(plainValue(needed("signingCredential", signing)), channel.signatureHeader);
    }
    if (route.tlsCredential) {
      if (URL.parse(route.address)?.protocol === "http:") {
        throw new Refusal("config", `credential ${route.tlsCredential.name} is for TLS; use an https address`);
      }
      plan.tls = identityOf(route.tlsCredential);
    }
    return plan;
  };
}
