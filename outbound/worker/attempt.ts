/** Runs one claim, inside its lease. */
import { hash } from "node:crypto";
import type { Courier } from "../transports/message.ts";
import type { Held } from "./lane.ts";
import type { Outcome } from "./ledger.ts";

const LONGEST_WAIT_MS = 2000;

function age({ askedAt, askedAtWall }: Held, now: number): number {
  return Math.max(now - askedAt, Date.now() - askedAtWall);
}

/** Whether a claim should go back unstarted: it has expired, or too little of its lease is left. */
export function isSpoilt(held: Held, now: number): boolean {
  const { leaseMs, message, expiresInMs = Infinity } = held.claim;
  return age(held, now) > Math.min(leaseMs - message.timeoutMs / 2, expiresInMs);
}

/** A row that was claimed ahead, in a lane that has since slowed down, is better off with another node. */
export function hasWaitedLong(held: Held, now: number): boolean {
  const { leaseMs, message } = held.claim;
  return now - held.askedAt > Math.min(LONGEST_WAIT_MS, leaseMs - message.timeoutMs);
}

export async function attempt(courier: Courier, held: Held): Promise<Outcome> {
  const { message, leaseMs, askAbout } = held.claim;
  // The time that a cold process takes to load a transport comes out of the lease, and not out of the receiver's timeout.
  const loading = courier.loading(message.medium);
  if (loading) await loading;
  message.timeoutMs = Math.min(message.timeoutMs, leaseMs - age(held, performance.now()));
  if (askAbout !== undefined) return { kind: "statusQuery", finding: await courier.ask(message, askAbout) };
  const report = await courier.send(message, () => age(held, performance.now()) < leaseMs);
  return { kind: "attempt", report, bodySha256: hash("sha256", message.body) };
}
