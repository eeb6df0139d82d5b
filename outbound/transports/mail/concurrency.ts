import type { Settings } from "../../settings.ts";

/** Graph refuses a fifth request at once to one mailbox. SMTP servers commonly allow a client 20 to 50 connections. */
const MOST_AT_ONCE = { graph: 4, smtp: 16, log: Number.POSITIVE_INFINITY };

/** How many emails the worker may hand to the mail transport at once. */
export function mailConcurrency({ mail, destinationConcurrency }: Settings): number {
  return Math.min(destinationConcurrency, MOST_AT_ONCE[mail?.transport ?? "log"]);
}
