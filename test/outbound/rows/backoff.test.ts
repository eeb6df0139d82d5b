import { expect, test } from "vitest";
import { backoffMs } from "../../../outbound/rows/backoff.ts";

const seconds = (way, random) => [1, 2, 3, 4, 5, 7, 1_000_000].map((n) => backoffMs(way, n, 30_000, random) / 1000);

test("a direct row waits four times as long after each failure, up to an hour", () => {
  expect(seconds("direct", 0.5)).toEqual([30, 120, 480, 1920, 3600, 3600, 3600]);
});

test("a channel row waits twice as long, up to half an hour", () => {
  expect(seconds("channel", 0.5)).toEqual([30, 60, 120, 240, 480, 1800, 1800]);
});

test("jitter is a fifth either way, and never undercuts Retry-After", () => {
  expect([0, 1].map((random) => backoffMs("direct", 1, 30_000, random))).toEqual([24_000, 36_000]);
  expect([0, 1].map((random) => backoffMs("direct", 1, 30_000, random, 29_000))).toEqual([29_000, 36_000]);
});

test("a base of zero stays zero", () => {
  expect(backoffMs("direct", 1_000_000, 0, 0.5)).toBe(0);
});
