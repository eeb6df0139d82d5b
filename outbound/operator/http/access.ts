/** Who is calling, and whether the route admits them. A route that declares no `access` admits nobody. */
import { hash, timingSafeEqual } from "node:crypto";
import type { FastifyInstance } from "fastify";
import type { Settings } from "../../settings.ts";
import { sendError } from "./errors.ts";

export type Caller = { role: "admin" } | { role: "api" } | { role: "agent"; tag: string };
export type Access = "public" | readonly Caller["role"][];

declare module "fastify" {
  interface FastifyContextConfig {
    access?: Access;
  }
  interface FastifyRequest {
    /** Absent without a known token, which only a public route allows. */
    caller: Caller | undefined;
  }
}

export const PUBLIC = { access: "public" } as const;
export const ADMIN = { access: ["admin"] } as const;
export const AGENT = { access: ["agent"] } as const;
export const API_OR_ADMIN = { access: ["api", "admin"] } as const;

const BEARER = /^Bearer +(.+)$/i;

/** Digests have one length, so comparing them gives away neither a token's letters nor its size. */
function digest(token: string): Buffer {
  return hash("sha256", token, "buffer");
}

function identifier(settings: Settings): (authorization: string | undefined) => Caller | undefined {
  const tokens: [string | undefined, Caller][] = [
    [settings.adminToken, { role: "admin" }],
    [settings.apiToken, { role: "api" }],
    ...[...settings.agentTokens].map(([tag, token]): [string, Caller] => [token, { role: "agent", tag }]),
  ];
  const known = tokens.flatMap(([token, caller]) => (token ? [{ digest: digest(token), caller }] : []));
  return (authorization) => {
    const token = authorization && BEARER.exec(authorization)?.[1];
    if (!token) return undefined;
    const presented = digest(token);
    return known.find((entry) => timingSafeEqual(entry.digest, presented))?.caller;
  };
}

/** Checks on `onRequest`, which runs before any of the body is read. */
export function guardRoutes(app: FastifyInstance, settings: Settings): void {
  const identify = identifier(settings);
  const unauthorized =
    settings.adminToken || settings.apiToken || settings.agentTokens.size > 0
      ? "the token is missing or not known to this node; send it as Authorization: Bearer TOKEN"
      : "this node has no token, so its API refuses everyone; set MEMQL_ADMIN_TOKEN, MEMQL_API_TOKEN or MEMQL_AGENT_TOKENS and restart it";

  app.decorateRequest("caller", undefined);
  app.addHook("onRequest", (request, reply, done) => {
    const caller = identify(request.headers.authorization);
    const { access = [] } = request.routeOptions.config;
    request.caller = caller;
    if (access === "public" || (caller && access.includes(caller.role))) done();
    else if (request.is404)
      sendError(reply, "notFound", `no such route for ${request.method}; /openapi.json lists them`);
    else if (!caller) sendError(reply, "unauthorized", unauthorized);
    else
      sendError(reply, "forbidden", `this route is closed to the ${caller.role} token; it takes: ${access.join(", ")}`);
  });
}
