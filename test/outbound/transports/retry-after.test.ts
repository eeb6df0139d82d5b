import { expect, test } from "vitest";
import { retryAfterMs } from "../../../outbound/transports/retry-after.ts";

test.each([
  ["120", 120_000],
  [" 1.5 ", 1500],
  ["0", 0],
  ["Sun, 01 Mar 2026 12:01:00 GMT", 60_000],
  ["Sunday, 01-Mar-26 12:01:00 GMT", 60_000],
  ["Sun Mar  1 12:01:00 2026", 60_000],
  ["2026-03-01T12:01:00Z", 60_000],
  ["Sun, 01 Mar 2026 11:00:00 GMT", undefined],
  ["1e99", 86_400_000],
  ["1e999", 86_400_000],
  ["-1", undefined],
  ["soon", undefined],
  ["in 2050", undefined],
  ["", undefined],
  [undefined, undefined],
])("%j waits %s", (header, wait) => {
  expect(retryAfterMs(header, Date.parse("2026-03-01T12:00:00Z"))).toBe(wait);
});
