/** What passes between whoever holds a claim (a worker or an agent) and the code that touches the network. */
import type { Channel, Connection } from "../channels/channel.ts";
import type { Medium } from "../states.ts";

export interface Attachment {
  name: string;
  contentType: string;
  base64: string;
}

export type Addressing =
  | { kind: "direct"; target: string }
  | { kind: "channel"; channel: Channel; connection?: Connection; idempotencyKey: string };

/** One attempt at one row. */
export interface Message {
  id: string;
  medium: Medium;
  /** From the row, not from today's channel. */
  atMostOnce: boolean;
  addressing: Addressing;
  body: Buffer;
  subject?: string;
  htmlBody?: Buffer;
  attachments?: Attachment[];
  dedupeKey?: string;
  /** The deadline for all of the attempt: waiting, DNS, connecting, tokens, the request and the answer. */
  timeoutMs: number;
}

/** Asked just before the first byte of the message is written. On false, nothing may be written. */
export type MayWrite = () => boolean;

export type Verdict =
  | { kind: "sent" }
  /** Safe to send again: nothing was written, or the receiver said that it did not take the message. */
  | { kind: "retry"; error: string; retryAfterMs?: number }
  /** Bytes may have left and no answer came, or a gateway said that it lost the answer. */
  | { kind: "noAnswer"; error: string; retryAfterMs?: number }
  | { kind: "failed"; errorClass: "policy" | "config" | "auth" | "rejected"; error: string }
  /** `MayWrite` said no, so the attempt is unspent. */
  | { kind: "unstarted" };

/** All text in a report is free of secrets, NUL and lone surrogates, and capped in length. */
export interface Report {
  verdict: Verdict;
  /** A connection error, a timeout, or 502 to 504: a sign that the whole destination is down. */
  unreachable: boolean;
  /** Where the attempt went. A secret address appears as `credential:NAME`. */
  target?: string;
  /** With secrets masked. */
  requestHeaders?: Record<string, string>;
  /** The HTTP status or SMTP reply code. */
  responseStatus?: number;
  /** The start of the answer, for the attempt log. */
  excerpt?: string;
  /** The answer as it is stored on a channel row. */
  responseBody?: string;
  externalId?: string;
}

/** What the recipient says of a message in doubt. */
export interface Finding extends Omit<Report, "verdict" | "unreachable"> {
  /** `unknown` is worth asking again; `unanswerable` (no status query, or the address moved) waits for the operator. */
  state: "sent" | "notSent" | "unknown" | "unanswerable";
  detail: string;
}

/** Policy, credentials, signing and the transports behind one door. No method ever rejects. */
export interface Courier {
  /** The media that it is set up to deliver. */
  readonly media: readonly Medium[];
  /** How many emails the mail transport takes at once. */
  readonly mailConcurrency: number;
  /** Settles once the medium's transport is loaded, or has failed to load; undefined if it is loaded already. */
  loading(medium: Medium): Promise<unknown> | undefined;
  /** Settles within `message.timeoutMs`, and writes nothing of the message afterwards. */
  send(message: Message, mayWrite: MayWrite): Promise<Report>;
  /** The status query. `addressHash` is the doubted attempt's. */
  ask(message: Message, addressHash: string): Promise<Finding>;
  /** The digest of where the message would go now, which is stored with the claim; undefined when it has no address. */
  addressHash(addressing: Addressing): string | undefined;
  /** The names of the credentials that are set here. */
  credentialNames(): string[];
  close(): Promise<void>;
}
