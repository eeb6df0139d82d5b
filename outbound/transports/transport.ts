/** What the courier asks of a medium. */

import type { Route } from "../channels/route.ts";
import type { Logger } from "../log.ts";
import type { Finding, MayWrite, Message, Report } from "./message.ts";

/** A message with its address and credentials looked up. */
export interface Attempt extends Route {
  message: Message;
  /** On the clock of `performance.now()`. The transport settles by then, and writes nothing of the message afterwards. */
  deadline: number;
  /** What the courier removes from the report. It knows the credentials and the mail settings; add tokens fetched. */
  secrets: string[];
}

/** `cut` says that `excerpt` and `responseBody` stop short of the answer, perhaps in the middle of a secret. */
export type Raw<Result> = Result & { cut?: boolean };

/**
 * A transport checks its own allowlist. Its reports are raw: the courier redacts and caps their text, and sets `target`
 * if it is absent or secret. A `Refusal` that it throws fails the row; any other error counts as a lost answer if
 * `mayWrite` had said yes, and otherwise as a retry.
 */
export interface Transport {
  send(attempt: Attempt, mayWrite: MayWrite): Promise<Raw<Report>>;
  /** The status query. The courier has checked that the address is still the doubted attempt's. */
  ask?(attempt: Attempt): Promise<Raw<Finding>>;
  close(): Promise<void>;
}

export interface TransportOptions {
  log: Logger;
  /** An agent skips the allowlists and may reach private addresses. */
  agent: boolean;
}
