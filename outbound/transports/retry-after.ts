const DAY_MS = 24 * 60 * 60 * 1000;

/** The wait that a `Retry-After` header asks for, capped at a day: "1.5" gives 1500, and "soon" nothing. */
export function retryAfterMs(header: string | undefined, now = Date.now()): number | undefined {
  const text = header?.trim() ?? "";
  let wait = Number.NaN;
  if (/^\d+(\.\d+)?(e\+?\d+)?$/i.test(text)) wait = Math.ceil(Number(text) * 1000);
  // Date.parse finds a date in almost anything, and reads the form that has no zone as local time.
  else if (/^[a-z]{3,9},? .*\d:\d\d|^\d{4}-\d\d-\d\dT.*(Z|[+-]\d\d:\d\d)$/i.test(text))
    wait = Date.parse(/:\d\d \d{4}$/.test(text) ? `${text} GMT` : text) - now;
  return wait >= 0 ? Math.min(wait, DAY_MS) : undefined;
}
