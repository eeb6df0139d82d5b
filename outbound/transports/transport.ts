/** What the courier asks of a medium. */
import type { Logger } from "pino";
import type { Credential } from "../channels/credentials.ts";
import type { Settings } from "../settings.ts";
import type { Finding, MayWrite, Message, Report } from "./message.ts";

/** A message with its address and credentials looked up. */
export interface Attempt {
  message: Message;
  /** A direct row's target, or else the connection's or the channel's address, with `credential:NAME` resolved. */
  address: string;
  /** Each is present if the connection or the channel names it, and its `origins` admit the address. */
  credential?: Credential;
  signingCredential?: Credential;
  tlsCredential?: Credential;
  /** On the clock of `performance.now()`. The transport settles by then, and writes nothing of the message afterwards. */
  deadline: number;
  /** What the courier removes from the report. It knows the credentials and the mail settings; add tokens fetched. */
  secrets: string[];
}

/**
 * A transport checks its own allowlist. Its reports are raw: the courier redacts and caps their text, and sets `target`
 * if it is absent or secret. A `Refusal` that it throws fails the row; any other error counts as a lost answer if
 * `mayWrite` had said yes, and otherwise as a retry.
 */
export interface Transport {
  send(attempt: Attempt, mayWrite: MayWrite): Promise<Report>;
  /** The status query. The courier has checked that the address is still the doubted attempt's. */
  ask?(attempt: Attempt): Promise<Finding>;
  close(): Promise<void>;
}

export interface TransportOptions {
  log: Logger;
  /** An agent skips the allowlists and may reach private addresses. */
  agent: boolean;
}

/** The type of `createMailTransport` and `createSftpTransport`. */
export type CreateTransport = (settings: Settings, options: TransportOptions) => Transport | Promise<Transport>;
