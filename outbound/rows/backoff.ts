const JITTER = 0.2;
const LONGEST_RETRY_AFTER_MS = 24 * 3_600_000;
const CURVES = {
  direct: { factor: 4, longestMs: 3_600_000 },
  channel: { factor: 2, longestMs: 1_800_000 },
};

/**
 * The pause after the nth failure. With a base of 30 s, a direct row waits 30 s, 2 min, 8 min, 32 min, 1 h, and a
 * channel row 30 s, 1 min, 2 min, and so on to 30 min. `random` is between 0 and 1.
 */
export function backoffMs(
  way: keyof typeof CURVES,
  failures: number,
  baseMs: number,
  random: number,
  retryAfterMs = 0,
): number {
  const { factor, longestMs } = CURVES[way];
  const plain = Math.min(baseMs * factor ** Math.min(failures - 1, 60), longestMs);
  const jittered = plain * (1 + JITTER * (2 * random - 1));
  return Math.ceil(Math.max(jittered, Math.min(retryAfterMs, LONGEST_RETRY_AFTER_MS)));
}
