/** The routes that run the packs' constructs. */
import { z } from "zod";
import type { Runtime } from "../../runtime.ts";
import { API_OR_ADMIN } from "./access.ts";
import { callGuard } from "./callable.ts";
import type { App } from "./schemas.ts";

const MIB = 1024 * 1024;
const MOST_CALLS = 10_000;

const batch = z.strictObject({
  calls: z.array(z.strictObject({ name: z.string().max(256), args: z.unknown().optional() })).max(MOST_CALLS),
});

export function callRoutes(app: App, runtime: Runtime): void {
  const guard = callGuard(runtime);
  // A row has two bodies, and JSON's escapes can double each.
  const bodyLimit = Math.max(16 * MIB, 8 * MIB + 4 * runtime.settings.maxPayloadBytes);

  // Its arguments have no schema here, because the engine checks them against the construct.
  app.post<{ Params: { name: string }; Querystring: { cursor?: string | string[] } }>(
    "/api/call/:name",
    {
      config: API_OR_ADMIN,
      bodyLimit,
      schema: { tags: ["Calls"], operationId: "call", summary: "Run one construct in its own transaction" },
      onRequest: (request, _reply, done) => {
        guard(request.caller, request.params.name);
        done();
      },
    },
    async ({ params, body = {}, query }) => {
      const { result = null, cursor } = await runtime.call(params.name, body, { cursor: query.cursor?.toString() });
      return { result, cursor };
    },
  );

  app.post(
    "/api/batch",
    {
      config: API_OR_ADMIN,
      bodyLimit,
      schema: {
        tags: ["Calls"],
        operationId: "batch",
        summary: "Run several constructs in one transaction, all or nothing",
        body: batch,
        response: { 200: z.object({ results: z.array(z.unknown()) }) },
      },
    },
    async ({ caller, body }) => {
      const calls = body.calls.map(({ name, args = {} }, index) => {
        guard(caller, name, `call ${index + 1}: `);
        return { name, args };
      });
      return { results: await runtime.batch(calls) };
    },
  );
}
