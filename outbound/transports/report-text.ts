/** Makes the text of a transport's report fit to store and to show. */
import type { Finding, Report } from "./message.ts";
import { createRedactor } from "./redaction.ts";
import type { Raw } from "./transport.ts";

export const EXCERPT_BYTES = 1024;
export const RESPONSE_BODY_BYTES = 64 * 1024;
const LINE_BYTES = 2048;

const NO_SECRETS: readonly string[] = [];

const encoder = new TextEncoder();

/** The whole characters that fit in so many bytes of UTF-8. */
function cap(text: string, bytes: number): string {
  if (text.length * 3 <= bytes) return text;
  return text.slice(0, encoder.encodeInto(text, Buffer.allocUnsafe(bytes)).read);
}

export interface ReportCleaner {
  line(text: string, secrets: readonly string[]): string;
  /** Cleans, in place, the fields that a report and a finding share. */
  fields(report: Raw<Report | Finding>, secrets: readonly string[]): void;
}

export function createReportCleaner(): ReportCleaner {
  const redact = createRedactor();

  // NUL goes first, or a secret in UTF-16 would be missed; the cap goes last, or half of one would be.
  function clean(text: string, secrets: readonly string[], bytes: number, cut?: boolean): string {
    const stored = text.includes("\0") ? text.replaceAll("\0", "") : text;
    return cap(redact(stored.toWellFormed(), secrets, cut), bytes);
  }

  function line(text: string, secrets: readonly string[]): string {
    return clean(text, secrets, LINE_BYTES).replace(/\p{Cc}+/gu, " ");
  }

  function fields(report: Raw<Report | Finding>, secrets: readonly string[]): void {
    const { target, requestHeaders, excerpt, responseBody, externalId, cut } = report;
    // These two are made from the row and the pack, where secrets stand by name only, so they need no search.
    if (target) report.target = line(target, NO_SECRETS);
    for (const name in requestHeaders) requestHeaders[name] = clean(requestHeaders[name] ?? "", NO_SECRETS, LINE_BYTES);
    if (externalId) report.externalId = line(externalId, secrets);
    if (responseBody) report.responseBody = clean(responseBody, secrets, RESPONSE_BODY_BYTES, cut);
    if (excerpt) {
      const same = excerpt === responseBody && report.responseBody;
      report.excerpt = same ? cap(same, EXCERPT_BYTES) : clean(excerpt, secrets, EXCERPT_BYTES, cut);
    }
    if (cut !== undefined) delete report.cut;
  }

  return { line, fields };
}
