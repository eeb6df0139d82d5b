import { afterEach, expect, test, vi } from "vitest";
import { attempt } from "../../../outbound/worker/attempt.ts";

afterEach(() => vi.useRealTimers());

test.each([
  [1500, 1000],
  [4600, 400],
])("after %i ms of loading its transport, a request with a lease of 5 s has %i ms", async (loadMs, timeoutMs) => {
  vi.useFakeTimers({ toFake: ["Date", "performance"] });
  const message = { medium: "webhook", body: Buffer.alloc(0), timeoutMs: 1000 };
  const held = { claim: { message, leaseMs: 5000 }, askedAt: performance.now(), askedAtWall: Date.now() };
  const given = [];
  const courier = {
    loading: () => Promise.resolve().then(() => vi.advanceTimersByTime(loadMs)),
    send: async (sent) => given.push([performance.now() - held.askedAt, sent.timeoutMs]),
  };
  await attempt(courier, held);
  expect(given).toEqual([[loadMs, timeoutMs]]);
});
