/**
 * The routes that show and change rows. An id is one path segment, so only `GET status` can shadow a row:
 * the other fixed routes of one segment are POSTs, and the rest are longer and start with `-/`.
 */
import { z } from "zod";
import { MemqlError } from "../../../dsl/errors.ts";
import { LONGEST_NOTE } from "../../rows/signatures.ts";
import { RESOLUTIONS } from "../../states.ts";
import type { ActionResult, Card, Operations, RowFilter, Selection } from "../operations.ts";
import { ADMIN } from "./access.ts";
import { type App, actionResult, card, key, OUTBOUND, page, paging, rowFilter, rowSummary } from "./schemas.ts";

const tags = ["Rows"];
const byId = z.strictObject({ id: key });
const noted = z.strictObject({ note: z.string().max(LONGEST_NOTE).optional().describe("Kept in the attempt log") });
const outcome = z.enum(RESOLUTIONS);
const chosen = { ids: z.array(key).min(1).max(1000).optional(), filter: rowFilter.optional() };

function selection({ ids, filter }: { ids?: string[]; filter?: RowFilter }): Selection {
  if (ids && !filter) return { ids };
  if (!ids && filter && Object.keys(filter).length > 0) return { filter };
  throw new MemqlError("invalidArgument", "choose the rows with either ids or a filter that has at least one key");
}

export function rowRoutes(app: App, operations: Operations): void {
  async function cardAfter(id: string, action: Promise<ActionResult>): Promise<Card> {
    const [refusal] = (await action).reasons;
    if (refusal) throw new MemqlError(refusal.code, refusal.message);
    return operations.show(id);
  }

  app.get(
    OUTBOUND,
    {
      config: ADMIN,
      schema: {
        tags,
        operationId: "listRows",
        summary: "List rows, newest first, without bodies",
        querystring: rowFilter.extend(paging),
        response: { 200: page(rowSummary) },
      },
    },
    ({ query: { cursor, limit, ...filter } }) => operations.list(filter, { cursor, limit }),
  );

  app.get(
    `${OUTBOUND}/:id`,
    {
      config: ADMIN,
      schema: { tags, operationId: "showRow", summary: "A row's card", params: byId, response: { 200: card } },
    },
    ({ params }) => operations.show(params.id),
  );

  app.get(
    `${OUTBOUND}/-/card`,
    {
      config: ADMIN,
      schema: {
        tags,
        operationId: "showRowByQuery",
        summary: "A row's card, for any id: also `status`, `.` and `..`",
        querystring: byId,
        response: { 200: card },
      },
    },
    ({ query }) => operations.show(query.id),
  );

  for (const [action, verb] of [
    ["retry", "Requeue"],
    ["cancel", "Cancel"],
  ] as const) {
    app.post(
      `${OUTBOUND}/:id/${action}`,
      {
        config: ADMIN,
        schema: {
          tags,
          operationId: `${action}Row`,
          summary: `${verb} one row`,
          params: byId,
          body: noted.nullish(),
          response: { 200: card },
        },
      },
      ({ params: { id }, body }) => cardAfter(id, operations[action]({ ids: [id] }, { note: body?.note })),
    );

    app.post(
      `${OUTBOUND}/${action}`,
      {
        config: ADMIN,
        schema: {
          tags,
          operationId: `${action}Rows`,
          summary: `${verb} rows by ids or by filter`,
          body: noted.extend(chosen),
          response: { 200: actionResult },
        },
      },
      ({ body }) => operations[action](selection(body), { note: body.note }),
    );
  }

  app.post(
    `${OUTBOUND}/:id/resolve`,
    {
      config: ADMIN,
      schema: {
        tags,
        operationId: "resolveRow",
        summary: "Settle one row in doubt; `notSent` sends it again",
        params: byId,
        body: noted.extend({ outcome }),
        response: { 200: card },
      },
    },
    ({ params: { id }, body }) => cardAfter(id, operations.resolve({ ids: [id] }, body.outcome, { note: body.note })),
  );

  app.post(
    `${OUTBOUND}/resolve`,
    {
      config: ADMIN,
      schema: {
        tags,
        operationId: "resolveRows",
        summary: "Settle rows in doubt by ids or by filter; `notSent` sends them again",
        body: noted.extend({ ...chosen, outcome }),
        response: { 200: actionResult },
      },
    },
    ({ body }) => operations.resolve(selection(body), body.outcome, { note: body.note }),
  );

  app.post(
    `${OUTBOUND}/purge`,
    {
      config: ADMIN,
      schema: {
        tags,
        operationId: "purgeRows",
        summary: "Remove completed rows",
        body: z.strictObject({ olderThanDays: z.number().min(0), ...chosen }),
        response: { 200: z.object({ purged: z.int() }) },
      },
    },
    ({ body }) => operations.purge(body.olderThanDays, body.ids || body.filter ? selection(body) : undefined),
  );
}
