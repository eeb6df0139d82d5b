import Fastify, { type FastifyInstance, type FastifyRequest } from "fastify";
import { serializerCompiler, validatorCompiler, type ZodTypeProvider } from "fastify-type-provider-zod";
import { MemqlError, messageOf } from "../../../dsl/errors.ts";
import type { Runtime } from "../../runtime.ts";
import { guardRoutes } from "./access.ts";
import { agentRoutes } from "./agent.ts";
import { callRoutes } from "./calls.ts";
import { consoleRoutes } from "./console.ts";
import { errorHandler, sendError } from "./errors.ts";
import { healthRoutes } from "./health.ts";
import { openapiRoutes } from "./openapi.ts";
import { rowRoutes } from "./rows.ts";
import { systemRoutes } from "./system.ts";

const UTF8 = new TextDecoder("utf-8", { fatal: true });

/** Fastify's own parser would refuse a `__proto__` key, which is plain data here, and silently mend broken UTF-8. */
function readJson(_request: FastifyRequest, bytes: Buffer, done: (error: Error | null, body?: unknown) => void): void {
  let body: unknown;
  try {
    if (bytes.length > 0) body = JSON.parse(UTF8.decode(bytes));
  } catch (error) {
    done(new MemqlError("invalidArgument", `the request's JSON cannot be read: ${messageOf(error)}`));
    return;
  }
  done(null, body);
}

/** The server, with no routes yet. */
export function createApp(runtime: Runtime): FastifyInstance {
  const onError = errorHandler(runtime.log);
  const app = Fastify({
    requestTimeout: 120_000,
    return503OnClosing: false,
    // The longest id, with each character percent-encoded from four bytes.
    routerOptions: { maxParamLength: 512 * 12 },
    frameworkErrors: onError,
  });
  app.setValidatorCompiler(validatorCompiler);
  app.setSerializerCompiler(serializerCompiler);
  app.setErrorHandler(onError);
  app.setNotFoundHandler((_request, reply) => sendError(reply, "notFound", "no such file"));
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("application/json", { parseAs: "buffer" }, readJson);
  guardRoutes(app, runtime.settings);
  return app;
}

export async function addRoutes(server: FastifyInstance, runtime: Runtime): Promise<void> {
  const app = server.withTypeProvider<ZodTypeProvider>();
  await openapiRoutes(app, runtime);
  callRoutes(app, runtime);
  agentRoutes(app, runtime);
  healthRoutes(app, runtime);
  await consoleRoutes(app);
  await app.register(async (operator) => {
    operator.addHook("onRequest", async (_request, reply) => {
      reply.headers({ "cache-control": "no-store", "x-content-type-options": "nosniff" });
    });
    rowRoutes(operator, runtime.operations);
    systemRoutes(operator, runtime.operations);
  });
}
