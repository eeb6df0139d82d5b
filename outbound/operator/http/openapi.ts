/** `/openapi.json`: the routes' own schemas, and one path for each construct. */
import { createRequire } from "node:module";
import swagger from "@fastify/swagger";
import { jsonSchemaTransform } from "fastify-type-provider-zod";
import type { Runtime } from "../../runtime.ts";
import { type Access, ADMIN, API_OR_ADMIN, PUBLIC } from "./access.ts";
import { whyClosed } from "./callable.ts";
import { callOperation, json } from "./constructs.ts";
import { STATUS_BY_CODE } from "./errors.ts";
import type { App } from "./schemas.ts";

const ERROR = {
  type: "object",
  required: ["error"],
  properties: {
    error: {
      type: "object",
      required: ["code", "message"],
      properties: { code: { type: "string", enum: Object.keys(STATUS_BY_CODE) }, message: { type: "string" } },
    },
  },
};

function security(access: Access = []): Record<string, string[]>[] {
  return access === "public" ? [] : access.map((role) => ({ [`${role}Token`]: [] }));
}

function mayFail(operation: { responses?: object }): object {
  const failure = { description: "Refused or failed", ...json({ $ref: "#/components/schemas/Error" }) };
  return { ...operation, responses: { ...operation.responses, default: failure } };
}

function describe(app: App, runtime: Runtime, forAdmin: boolean): string {
  const document = app.swagger();
  const routes: Record<string, Record<string, object>> = JSON.parse(JSON.stringify(document.paths));
  Object.assign(routes["/api/call/{name}"]?.post ?? {}, callOperation());
  for (const callable of runtime.program.callables.values()) {
    const open = !whyClosed(runtime, callable);
    if (!open && !forAdmin) continue;
    routes[`/api/call/${callable.name}`] = {
      post: {
        tags: [callable.kind === "native" ? "platform" : callable.source.pack],
        operationId: `call_${callable.name}`,
        description: callable.description,
        security: security((open ? API_OR_ADMIN : ADMIN).access),
        ...callOperation(callable),
      },
    };
  }
  for (const methods of Object.values(routes)) {
    for (const [method, operation] of Object.entries(methods)) methods[method] = mayFail(operation);
  }
  const components = { ...("components" in document && document.components), schemas: { Error: ERROR } };
  return JSON.stringify({ ...document, paths: routes, components });
}

/** Register it first: only later routes are described. */
export async function openapiRoutes(app: App, runtime: Runtime): Promise<void> {
  const { name, version, description } = createRequire(import.meta.url)("memql-outbound/package.json");
  await app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: name, version, description },
      components: {
        securitySchemes: {
          apiToken: { type: "http", scheme: "bearer", description: "MEMQL_API_TOKEN" },
          adminToken: { type: "http", scheme: "bearer", description: "MEMQL_ADMIN_TOKEN" },
          agentToken: { type: "http", scheme: "bearer", description: "One of MEMQL_AGENT_TOKENS" },
        },
      },
    },
    transform: (route) => {
      const { schema, url } = jsonSchemaTransform(route);
      return { url, schema: { ...schema, security: security(route.route.config?.access) } };
    },
  });

  const documents = new Map<boolean, string>();
  app.get("/openapi.json", { config: PUBLIC, schema: { hide: true } }, (request, reply) => {
    const forAdmin = request.caller?.role === "admin";
    const document = documents.getOrInsertComputed(forAdmin, () => describe(app, runtime, forAdmin));
    return reply.type("application/json").send(document);
  });
}
