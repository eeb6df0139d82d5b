/** Every arrow of the state diagram, as a pure function from a row to the columns that change. */
import { timeText } from "../../engine/tables/columns.ts";
import type { ErrorClass, Resolution, Status } from "../states.ts";
import type { Finding, Verdict } from "../transports/message.ts";
import { backoffMs } from "./backoff.ts";
import { suspected } from "./queues.ts";
import type { Patch, State } from "./state.ts";

const MOST_RETAKES = 5;
export const MOST_ASKS = 10;
const SUSPECT_FROM_RETAKE = 2;
/** The `lastError` of a doubt that was resolved as failed. Its message may still have arrived. */
export const GIVEN_UP = "an operator resolved it as failed";

/** The settings that apply to one row. */
export interface Rules {
  maxAttempts: number;
  backoffBaseMs: number;
  timeoutMs: number;
  random(): number;
}

export interface Attempted {
  verdict: Exclude<Verdict, { kind: "unstarted" }>;
  startedAt: number;
  endedAt: number;
}

export function sent(at: number): Patch {
  return { status: "sent", sentAt: at, lastError: null, errorClass: null, nextAttemptAt: null, due: null };
}

export function failed(errorClass: ErrorClass, lastError: string): Patch {
  return { status: "failed", errorClass, lastError, nextAttemptAt: null, due: null };
}

function retrying(row: State, lastError: string, at: number): Patch {
  const due = Math.min(at, row.expiresAt ?? at);
  return { status: "retrying", errorClass: "transient", lastError, nextAttemptAt: at, due };
}

function inDoubt(cause: string, askAt: number): Patch {
  const lastError = `${cause}; it may have arrived, so it is not sent again: find out from the recipient, then resolve the row`;
  return { status: "inDoubt", errorClass: "noResponse", lastError, nextAttemptAt: null, due: askAt, asks: 0 };
}

function pending(row: State, now: number): Patch {
  const due = Math.max(now, row.notBefore ?? now);
  return { status: "pending", errorClass: null, lastError: null, nextAttemptAt: null, due, retakes: 0 };
}

function exhausted(row: State, cause: string): Patch {
  const attempts = row.attempts - row.spent;
  const count = `${attempts} ${attempts === 1 ? "attempt" : "attempts"}`;
  return failed("exhausted", `${cause}; gave up after ${count}: retry the row once the cause is gone`);
}

export function isExpired(row: State, now: number): boolean {
  return row.expiresAt !== null && row.expiresAt <= now;
}

export function expired(row: State): Patch {
  const time = timeText(row.expiresAt ?? 0);
  return failed("expired", `it was not delivered by its expiresAt, ${time}; stage a new row if it is still wanted`);
}

/** An attempt that is taken again after a lease ran out keeps its number. */
export function nextAttempt(row: State): number {
  return row.retakes > 0 ? row.attempts : row.attempts + 1;
}

export function claimed(row: State, claim: string): Patch {
  return { status: "sending", attempts: nextAttempt(row), claim, due: null, nextAttemptAt: null };
}

/** Undoes a claim, and puts the row first in its queue. */
export function givenBack(row: State, now: number): Patch {
  const attempts = row.retakes > 0 ? row.attempts : row.attempts - 1;
  return row.errorClass === "transient"
    ? { status: "retrying", attempts, nextAttemptAt: now, due: row.createdAt }
    : { status: "pending", attempts, due: row.createdAt };
}

export function afterAttempt(row: State, { verdict, startedAt, endedAt }: Attempted, now: number, rules: Rules): Patch {
  if (verdict.kind === "sent") return sent(endedAt);
  if (verdict.kind === "failed") return failed(verdict.errorClass, verdict.error);
  if (verdict.kind === "noAnswer" && row.queue.atMostOnce) {
    // The recipient may still be working on the request, and would then say that it has never seen it.
    return inDoubt(verdict.error, Math.ceil(Math.max(endedAt, startedAt + rules.timeoutMs) + rules.backoffBaseMs));
  }
  const failures = row.attempts - row.spent;
  if (failures >= rules.maxAttempts) return exhausted(row, verdict.error);
  const way = row.queue.channel === undefined ? "direct" : "channel";
  const pauseMs = backoffMs(way, failures, rules.backoffBaseMs, rules.random(), verdict.retryAfterMs);
  // Not from `endedAt`, which is early by however long the database's time took to arrive.
  return retrying(row, verdict.error, now + pauseMs);
}

export function afterLease(row: State, now: number, rules: Rules): Patch {
  const cause = "the node that claimed it stopped or stalled, and its lease ran out";
  if (row.queue.atMostOnce) return inDoubt(cause, Math.ceil(now + rules.backoffBaseMs));
  const retakes = row.retakes + 1;
  if (retakes > MOST_RETAKES) {
    return failed("exhausted", `${cause}, ${retakes} times in a row; find what stops the node, then retry the row`);
  }
  const queue = retakes >= SUSPECT_FROM_RETAKE ? suspected(row.queue.name) : row.queue.name;
  return { ...retrying(row, cause, now), due: row.createdAt, retakes, queue };
}

export function afterFinding(row: State, finding: Finding, now: number, rules: Rules): Patch {
  switch (finding.state) {
    case "sent":
      return sent(now);
    case "notSent":
      return row.attempts - row.spent >= rules.maxAttempts ? exhausted(row, finding.detail) : pending(row, now);
    case "unanswerable":
      return { lastError: finding.detail, due: null };
    case "unknown": {
      if (row.asks < MOST_ASKS)
        return { due: now + backoffMs("channel", row.asks, rules.backoffBaseMs, rules.random()) };
      const fix = "find out from the recipient, then resolve the row";
      return { lastError: `${MOST_ASKS} status queries did not settle it (${finding.detail}); ${fix}`, due: null };
    }
  }
}

export type Action = "retry" | "cancel" | Resolution;

export function statusesFor(action: Action): Status[] {
  if (action === "retry") return ["failed", "retrying", "cancelled"];
  return action === "cancel" ? ["pending", "retrying"] : ["inDoubt"];
}

const REFUSALS: Record<Status, string> = {
  pending: "it is already waiting to be sent",
  sending: "it is being sent; wait for the result",
  retrying: "it is waiting for its next attempt",
  inDoubt: "it may have arrived; find out from the recipient, then resolve it",
  sent: "it has been delivered; to send it again, stage a new row",
  failed: "it has already failed",
  cancelled: "it is already cancelled",
};

/** Why an operator, or pack code, may not do this to the row. */
export function refusalOf(row: State, action: Action, now: number): string | undefined {
  const verb = action === "retry" || action === "cancel" ? action : "resolve";
  const start = `cannot ${verb} row ${row.id}, which is ${row.status}`;
  if (!statusesFor(action).includes(row.status)) {
    return `${start}: ${verb === "resolve" ? "only a row that is inDoubt can be resolved" : REFUSALS[row.status]}`;
  }
  return action === "retry" && isExpired(row, now) ? `${start}: its expiresAt has passed; stage a new row` : undefined;
}

export function afterAction(row: State, action: Action, now: number): Patch {
  switch (action) {
    case "retry":
    case "notSent":
      return { ...pending(row, now), spent: row.attempts };
    case "cancel":
      return { status: "cancelled", errorClass: null, nextAttemptAt: null, due: null };
    case "sent":
      return sent(now);
    case "failed":
      return failed("rejected", GIVEN_UP);
  }
}
