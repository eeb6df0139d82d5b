export const ID_HEADER = "X-Memql-Outbound-Id";
export const DEDUPE_HEADER = "X-Memql-Dedupe-Key";

/** Printable ASCII goes unchanged and the rest is percent-encoded, as are spaces at the ends, which parsers drop. */
export function headerValue(text: string): string {
  return text.replace(/[^ -~]+|^ | $/g, (run) => encodeURIComponent(run.toWellFormed()));
}
