/** What load balancers and Prometheus read. There is no token here, so no answer names an address or a row. */
import { z } from "zod";
import { MemqlError } from "../../../dsl/errors.ts";
import type { Runtime } from "../../runtime.ts";
import { PUBLIC } from "./access.ts";
import { createMetrics } from "./metrics.ts";
import { probe } from "./probe.ts";
import type { App } from "./schemas.ts";

const tags = ["Health"];
const response = { 200: z.object({ ok: z.boolean() }) };

export function healthRoutes(app: App, runtime: Runtime): void {
  const metrics = createMetrics(runtime);
  const databaseAnswers = probe(() => runtime.ping().then(() => true));

  app.get(
    "/healthz",
    { config: PUBLIC, schema: { tags, operationId: "healthz", summary: "The process is alive", response } },
    () => ({ ok: true }),
  );

  app.get(
    "/readyz",
    { config: PUBLIC, schema: { tags, operationId: "readyz", summary: "The database answers", response } },
    async () => {
      if (await databaseAnswers()) return { ok: true };
      throw new MemqlError("databaseUnavailable", "the database does not answer; memql-outbound doctor says why");
    },
  );

  app.get(
    "/metrics",
    { config: PUBLIC, schema: { tags, operationId: "metrics", summary: "Metrics in Prometheus's text format" } },
    async (_request, reply) => reply.type(metrics.contentType).send(await metrics.metrics()),
  );
}
