import { lookup } from "node:dns";
import { createSecureContext } from "node:tls";
import type { Site } from "../webhook/sockets.ts";

/** An origin from the operator's own settings, which the address guard has no reason to doubt. */
export function trustedSite(origin: string, ca: string | undefined): Site {
  return { origin, lookup, context: ca === undefined ? undefined : createSecureContext({ ca }), idle: [] };
}
