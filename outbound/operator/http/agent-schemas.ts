/**
 * What an agent may send. It runs on somebody else's machine, so all is bounded. A report's text is mended and not
 * refused, since a refusal would lose the news that the row was sent.
 */
import { z } from "zod";
import { MOST } from "../../agent/protocol.ts";
import { isCredentialName } from "../../channels/names.ts";
import { MEDIA } from "../../states.ts";
import type { Finding, Report } from "../../transports/message.ts";
import { createReportCleaner } from "../../transports/report-text.ts";

const YEAR_MS = 365 * 86_400_000;
const MOST_HEADERS = 200;
const LONGEST_HEADER_NAME = 256;

const cleaner = createReportCleaner();

const name = z
  .string()
  .max(2000)
  .regex(/^[^\p{Cc}\p{Cs}]+$/u);
const sha256 = z.string().regex(/^[0-9a-f]{64}$/);
const count = z
  .int()
  .min(0)
  .max(2 ** 31 - 1);
const milliseconds = z.number().overwrite((ms) => Math.min(Math.max(ms, 0), YEAR_MS));
const line = z.string().overwrite((text) => cleaner.line(text, []));

const agent = z.object({
  name: z.string().regex(/^[\w.-]{1,300}$/),
  tag: z.string(),
  media: z.array(z.enum(MEDIA)).max(MEDIA.length),
});

const exchangeId = z.string().regex(/^[0-9a-f]{32}$/);
const ticket = z.object({ seq: z.int().min(0), claim: z.string().regex(/^[\w:-]{1,100}$/), number: count });

const answer = {
  target: z.string().optional(),
  requestHeaders: z.record(z.string(), z.string()).optional(),
  responseStatus: z
    .int()
    .min(0)
    .max(999)
    .nullish()
    .transform((status) => status ?? undefined),
  excerpt: z.string().optional(),
  responseBody: z.string().optional(),
  externalId: z.string().optional(),
};

function mended<Answer extends Report | Finding>(given: Answer): Answer {
  if (given.requestHeaders) {
    const headers = Object.entries(given.requestHeaders).filter(
      ([header]) => header.length <= LONGEST_HEADER_NAME && /^[!-~]+$/.test(header),
    );
    given.requestHeaders = Object.fromEntries(headers.slice(0, MOST_HEADERS));
  }
  cleaner.fields(given, []);
  return given;
}

const verdict = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("sent") }),
  z.object({ kind: z.literal("unstarted") }),
  z.object({ kind: z.literal("retry"), error: line, retryAfterMs: milliseconds.optional() }),
  z.object({ kind: z.literal("noAnswer"), error: line, retryAfterMs: milliseconds.optional() }),
  z.object({ kind: z.literal("failed"), errorClass: z.enum(["policy", "config", "auth", "rejected"]), error: line }),
]);

const report = z.object({ ...answer, verdict, unreachable: z.boolean() });
const finding = z.object({ ...answer, state: z.enum(["sent", "notSent", "unknown", "unanswerable"]), detail: line });

const outcome = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("attempt"), report: report.overwrite(mended), bodySha256: sha256 }),
  z.object({ kind: z.literal("statusQuery"), finding: finding.overwrite(mended) }),
  z.object({ kind: z.literal("unstarted") }),
]);

const want = z.object({
  queue: name,
  count,
  ahead: count,
  limits: z.object({ concurrency: z.number().optional(), ratePerSecond: z.number().optional() }),
  after: z.tuple([z.int(), z.int()]).optional(),
});

export const AGENT_BODIES = {
  heartbeat: z.object({
    agent,
    credentials: z.array(z.string().refine(isCredentialName)).max(MOST.credentials),
    lanes: z.array(z.object({ destination: name, probing: z.boolean() })).max(MOST.lanes),
  }),
  poll: z.object({ agent, seen: sha256.optional() }),
  exchange: z.object({
    agent,
    id: exchangeId,
    results: z.array(z.object({ ticket, outcome, ageMs: milliseconds, durationMs: milliseconds })).max(MOST.results),
    wants: z.array(want).max(MOST.wants),
  }),
  pin: z.object({ agent, pins: z.array(z.object({ ticket, addressHash: sha256 })).max(MOST.rows) }),
  return: z.object({ agent, id: exchangeId }),
  leave: z.object({ agent }),
};
