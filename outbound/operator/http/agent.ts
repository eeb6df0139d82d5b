/** The routes that on-premises agents pull their work from. */
import type { FastifyReply, FastifyRequest } from "fastify";
import type { z } from "zod";
import { MemqlError } from "../../../dsl/errors.ts";
import { Desk } from "../../agent/desk.ts";
import { AGENT_ROUTES, type AgentRoute, type Identity, packSupply, unpackResult } from "../../agent/protocol.ts";
import type { Runtime } from "../../runtime.ts";
import { unstarted } from "../../worker/ledger.ts";
import { AGENT } from "./access.ts";
import { AGENT_BODIES } from "./agent-schemas.ts";
import type { App } from "./schemas.ts";

type Handler<Name extends AgentRoute> = (
  body: z.output<(typeof AGENT_BODIES)[Name]>,
  reply: FastifyReply,
) => Promise<unknown>;

/** The token alone says whose rows these are. The agent names its tag only so that a mix-up shows. */
function checkTag({ caller }: FastifyRequest, { tag }: Identity): void {
  if (caller?.role === "agent" && caller.tag === tag) return;
  throw new MemqlError("forbidden", "the token belongs to another tag");
}

export function agentRoutes(app: App, runtime: Runtime): void {
  const desk = new Desk(runtime);
  app.addHook("preClose", async () => desk.close());

  function route<Name extends AgentRoute>(name: Name, summary: string, handle: Handler<Name>): void {
    const schema = { tags: ["Agents"], operationId: `agent_${name}`, summary, body: AGENT_BODIES[name as AgentRoute] };
    app.post(`${AGENT_ROUTES}/${name}`, { config: AGENT, schema }, async (request, reply) => {
      checkTag(request, request.body.agent);
      return (await handle(request.body as Parameters<Handler<Name>>[0], reply)) ?? {};
    });
  }

  route("heartbeat", "Say what the agent serves", (body) => desk.heartbeat(body.agent, body));
  route("poll", "Wait for the tag's queues to change", ({ agent, seen }) => desk.poll(agent, seen));
  route("exchange", "Hand in results and claim rows", async ({ agent, id, results, wants }, reply) => {
    const { supplies, postponed } = await desk.exchange(agent, id, results.map(unpackResult), wants);
    if (!reply.raw.destroyed) return { supplies: supplies.map(packSupply), postponed };
    // The agent has given up or died, and its own word of that may have come before these were claimed.
    const undelivered = supplies.flatMap(({ claims }) => claims.map(({ ticket }) => unstarted(ticket)));
    await desk.exchange(agent, id, undelivered, []);
    return undefined;
  });
  route("pin", "Record the digest of a secret address", ({ agent, pins }) => desk.pin(agent, pins));
  route("return", "Give back the claims of a lost answer", ({ agent, id }) => desk.giveBack(agent, id));
  route("leave", "Say that the agent has stopped", ({ agent }) => desk.leave(agent));
}
