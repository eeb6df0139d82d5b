/** The API's shapes. Answers are written through them, so a field that is not named here never leaves. */

import type { IncomingMessage, ServerResponse } from "node:http";
import type { FastifyBaseLogger, FastifyInstance, RawServerDefault } from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import { z } from "zod";
import type { Connection } from "../../channels/channel.ts";
import { DELIVERIES, ERROR_CLASSES, MEDIA, STATUSES } from "../../states.ts";
import type { ActionResult, Bucket, Card, Overview, ParkedRun, RowFilter, RowSummary } from "../operations.ts";

export type App = FastifyInstance<
  RawServerDefault,
  IncomingMessage,
  ServerResponse,
  FastifyBaseLogger,
  ZodTypeProvider
>;

export const OUTBOUND = "/api/integration/outbound";

const text = z.string();
export const key = text.min(1);
const count = z.int();
const time = z.string().meta({ format: "date-time" });
const status = z.enum(STATUSES);

/** A filter drives bulk changes, so a misspelt key or a blank value is refused: ignored, it would widen them. */
export const rowFilter = z
  .strictObject({
    status,
    channel: key,
    destination: key.describe("An origin, connection:CODE, channel:NAME, or mail"),
    errorClass: z.enum(ERROR_CLASSES),
    since: z.iso.datetime({ offset: true }).describe("Staged at or after this time"),
    search: key.describe("An exact id, idempotency key or dedupe key"),
  })
  .partial() satisfies z.ZodType<RowFilter>;

export const paging = {
  cursor: text.optional().describe("From the page before"),
  limit: z.coerce.number().int().min(1).max(1000).optional(),
};

export function page<Item extends z.ZodType>(item: Item) {
  return z.object({ items: z.array(item), cursor: text.optional() });
}

const optionalRowFields = z
  .object({
    target: text,
    subject: text,
    dedupeKey: text,
    requestedBy: text,
    orderKey: text,
    notBefore: time,
    expiresAt: time,
    lastError: text,
    errorClass: z.enum(ERROR_CLASSES),
    nextAttemptAt: time,
    sentAt: time,
    externalId: text,
    channel: text,
    delivery: z.enum(DELIVERIES),
    connection: text,
    idempotencyKey: text,
    requestHash: text,
    responseStatus: count,
    acknowledgedAt: time,
  })
  .partial();

export const rowSummary = z.object({
  id: text,
  createdAt: time,
  updatedAt: time,
  medium: z.enum(MEDIA),
  status,
  attempts: count,
  destination: text,
  ...optionalRowFields.shape,
}) satisfies z.ZodType<RowSummary>;

export const card = rowSummary.extend({
  body: text,
  htmlBody: text.optional(),
  attachments: z.array(z.object({ name: text, contentType: text, bytes: count })).optional(),
  responseBody: text.optional(),
  attemptLog: z.array(
    z.object({
      kind: z.enum(["attempt", "late", "lease", "statusQuery", "operator"]),
      number: count,
      node: text,
      startedAt: time,
      durationMs: z.number().optional(),
      target: text.optional(),
      bodySha256: text.optional(),
      requestHeaders: z.record(text, text).optional(),
      responseStatus: count.optional(),
      excerpt: text.optional(),
      outcome: status,
      detail: text.optional(),
    }),
  ),
}) satisfies z.ZodType<Card>;

export const actionResult = z.object({
  changed: count,
  refused: count,
  reasons: z.array(z.object({ id: text, code: z.enum(["notFound", "conflict"]), message: text })),
}) satisfies z.ZodType<ActionResult>;

export const overview = z.object({
  now: time,
  counts: z.record(status, count),
  oldest: z.partialRecord(status, time.optional()),
  destinations: z.array(
    z.object({
      destination: text,
      waiting: count,
      inFlight: count,
      state: z.enum(["healthy", "failing", "probing", "paused", "unserved"]),
      lastError: text.optional(),
    }),
  ),
  nodes: z.array(
    z.object({
      name: text,
      agentTag: text.optional(),
      startedAt: time,
      seenAt: time,
      media: z.array(z.enum(MEDIA)),
      channels: z.array(text),
      automations: z.array(text),
      credentials: z.record(text, z.boolean()).describe("Whether each credential is set; never its value"),
    }),
  ),
  unserved: z.array(
    z.object({ kind: z.enum(["medium", "channel", "agent"]), name: text, waiting: count, message: text }),
  ),
  subscriptions: z.array(
    z.object({ automation: text, concept: text, event: text, served: z.boolean(), waiting: count }),
  ),
  parkedRuns: count,
}) satisfies z.ZodType<Overview>;

export const bucket = z.object({
  start: time,
  sent: count,
  retrying: count,
  failed: count,
  inDoubt: count,
}) satisfies z.ZodType<Bucket>;

export const connection = z.object({
  code: text,
  address: text,
  credential: text.optional(),
  signingCredential: text.optional(),
  tlsCredential: text.optional(),
  agentTag: text.optional(),
  concurrency: count.optional(),
  ratePerSecond: z.number().optional(),
  paused: z.boolean(),
}) satisfies z.ZodType<Connection>;

export const parkedRun = z.object({
  id: count,
  automation: text,
  rowId: text,
  attempts: count,
  lastError: text,
  createdAt: time,
  waitingBehind: count,
}) satisfies z.ZodType<ParkedRun>;
