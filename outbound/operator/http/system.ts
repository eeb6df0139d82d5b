/** The operator's routes for everything around the rows: status, history, connections and automations. */
import { z } from "zod";
import { HISTORY_MINUTES } from "../../../engine/tallies.ts";
import type { Operations } from "../operations.ts";
import { ADMIN } from "./access.ts";
import { type App, bucket, connection, key, OUTBOUND, overview, page, paging, parkedRun } from "./schemas.ts";

const chosenRuns = z
  .strictObject({ ids: z.array(z.int()).min(1).max(1000).optional(), all: z.literal(true).optional() })
  .refine(({ ids, all }) => !ids !== !all, "choose the runs with either ids or all: true");

export function systemRoutes(app: App, operations: Operations): void {
  app.get(
    `${OUTBOUND}/status`,
    {
      config: ADMIN,
      schema: {
        tags: ["Status"],
        operationId: "status",
        summary: "Counts, destinations, live nodes and what none of them serves",
        response: { 200: overview },
      },
    },
    () => operations.status(),
  );

  app.get(
    `${OUTBOUND}/-/history`,
    {
      config: ADMIN,
      schema: {
        tags: ["Status"],
        operationId: "history",
        summary: "Outcomes over time, oldest first",
        querystring: z.strictObject({ minutes: z.coerce.number().int().min(1).max(HISTORY_MINUTES).default(60) }),
        response: { 200: z.object({ items: z.array(bucket) }) },
      },
    },
    async ({ query }) => ({ items: await operations.history(query.minutes) }),
  );

  app.get(
    `${OUTBOUND}/-/connections`,
    {
      config: ADMIN,
      schema: {
        tags: ["Connections"],
        operationId: "listConnections",
        summary: "Every connection",
        response: { 200: z.object({ items: z.array(connection) }) },
      },
    },
    async () => ({ items: await operations.connections() }),
  );

  app.put(
    `${OUTBOUND}/-/connections`,
    {
      config: ADMIN,
      schema: {
        tags: ["Connections"],
        operationId: "saveConnection",
        summary: "Add a connection, or replace the one with this code",
        body: connection.partial({ paused: true }).strict(),
        response: { 200: connection },
      },
    },
    ({ body }) => operations.saveConnection(body),
  );

  app.get(
    `${OUTBOUND}/-/runs`,
    {
      config: ADMIN,
      schema: {
        tags: ["Automations"],
        operationId: "listParkedRuns",
        summary: "Parked automation runs",
        querystring: z.strictObject(paging),
        response: { 200: page(parkedRun) },
      },
    },
    ({ query }) => operations.parkedRuns(query),
  );

  for (const [action, summary] of [
    ["retry", "Run parked runs again"],
    ["discard", "Drop parked runs"],
  ] as const) {
    app.post(
      `${OUTBOUND}/-/runs/${action}`,
      {
        config: ADMIN,
        schema: {
          tags: ["Automations"],
          operationId: `${action}Runs`,
          summary,
          body: chosenRuns,
          response: { 200: z.object({ changed: z.int() }) },
        },
      },
      async ({ body }) => ({ changed: await operations[`${action}Runs`](body.ids) }),
    );
  }

  app.delete(
    `${OUTBOUND}/-/subscriptions/:automation`,
    {
      config: ADMIN,
      schema: {
        tags: ["Automations"],
        operationId: "removeSubscription",
        summary: "Remove a subscription that no live node serves, with its waiting events",
        params: z.object({ automation: key }),
        response: { 200: z.object({ dropped: z.int() }) },
      },
    },
    async ({ params }) => ({ dropped: await operations.removeSubscription(params.automation) }),
  );
}
