import { createSecureContext, type SecureContext } from "node:tls";
import type { TlsIdentity } from "../../channels/tls.ts";
import { guardedLookup, type Resolve, resolveBySystem } from "../../policy/addresses.ts";
import type { WebhookPolicy } from "../../policy/webhook.ts";
import { BoundedCache } from "../bounded-cache.ts";
import type { Site } from "./sockets.ts";

const REMEMBERED = 4096;

/** A URL that the policy has admitted. */
export interface Destination {
  site: Site;
  path: string;
  unlisted: boolean;
}

/** Throws the policy's `Refusal`. */
export type FindDestination = (url: string, saved: boolean, tls?: TlsIdentity) => Destination;

/** Lookups run on a few threads that the whole process shares, so a slow name must not take one for each socket. */
function sharingLookups(resolve: Resolve): Resolve {
  const running = new Map<string, ReturnType<Resolve>>();
  return (host) => running.getOrInsertComputed(host, () => resolve(host).finally(() => running.delete(host)));
}

export function createDestinations(policy: WebhookPolicy, resolve: Resolve = resolveBySystem): FindDestination {
  const sharedResolve = sharingLookups(resolve);
  const sites = new BoundedCache<Site>(REMEMBERED);
  const destinations = new BoundedCache<Destination>(REMEMBERED);

  // Without a context, each connection would build its own.
  let systemContext: SecureContext | undefined;

  function admit(target: string, saved: boolean, tls: TlsIdentity | undefined): Destination {
    const { url, reach, unlisted } = policy(target, saved);
    const { origin } = url;
    if (url.protocol === "https:") systemContext ??= createSecureContext();
    const context = tls?.context ?? systemContext;
    const key = `${reach} ${origin} ${tls?.id}`;
    const site =
      sites.get(key) ?? sites.set(key, { origin, lookup: guardedLookup(reach, sharedResolve), context, idle: [] });
    return { site, path: url.pathname + url.search, unlisted };
  }

  // The same text may be admitted for a saved connection and refused for a direct row, so they are kept apart.
  const special = new BoundedCache<Destination>(REMEMBERED);
  return (url, saved, tls) => {
    if (!saved && !tls) return destinations.get(url) ?? destinations.set(url, admit(url, false, undefined));
    const key = `${saved} ${tls?.id} ${url}`;
    return special.get(key) ?? special.set(key, admit(url, saved, tls));
  };
}
