import { STATUS_CODES } from "node:http";
import { messageOf } from "../../../dsl/errors.ts";
import type { Channel } from "../../channels/channel.ts";
import { Refusal } from "../../policy/refusal.ts";
import type { Verdict } from "../message.ts";
import { DeadlinePassed, type Fault, refusesOurCertificate } from "./exchange.ts";

export type StatusRules = Pick<Channel, "acceptStatuses" | "doubtStatuses">;

export function isSuccess(status: number): boolean {
  return status >= 200 && status <= 299;
}

export function isRetryable(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

export function isUnreachable(status: number): boolean {
  return status >= 502 && status <= 504;
}

/** Never the server's own phrase or body: errors are logged and listed where bodies are not. */
export function describeStatus(status: number): string {
  return `HTTP ${status} ${STATUS_CODES[status] ?? ""}`.trim();
}

export function classifyStatus(status: number, retryAfterMs: number | undefined, rules: StatusRules): Verdict {
  if (isSuccess(status) || rules.acceptStatuses.includes(status)) return { kind: "sent" };
  const said = `the receiver answered ${describeStatus(status)}`;
  if (rules.doubtStatuses.includes(status)) {
    const error = `${said}, which leaves open whether it took the message`;
    return { kind: "noAnswer", error, retryAfterMs };
  }
  if (isRetryable(status)) return { kind: "retry", error: said, retryAfterMs };
  if (status === 401 || status === 403) {
    const error = `${said}; check the credential and the signing key, then retry the row`;
    return { kind: "failed", errorClass: "auth", error };
  }
  const fix =
    status < 400 ? "redirects are never followed, so use the final address" : "the attempt log has its answer";
  return { kind: "failed", errorClass: "rejected", error: `${said}; ${fix}` };
}

function causeOf(error: NodeJS.ErrnoException & { reason?: string }): string {
  // OpenSSL's message is a dump of its error stack, and `reason` the readable part.
  const cause = error.code?.startsWith("ERR_SSL_") ? `TLS: ${error.reason}` : messageOf(error);
  if (refusesOurCertificate(error)) return `${cause}; check the tlsCredential's certificate`;
  if (/SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(error.code ?? "")) {
    return `${cause}; if its CA is private, name it in a tlsCredential or in NODE_EXTRA_CA_CERTS`;
  }
  return cause;
}

export function describeFault({ kind, error }: Fault, timeoutMs: number): string {
  const late = error instanceof DeadlinePassed;
  const limit = `${timeoutMs / 1000} s`;
  if (kind === "unsent") return late ? `could not connect within ${limit}` : `could not connect: ${causeOf(error)}`;
  return late ? `no answer came within ${limit}` : `the connection broke before an answer came: ${causeOf(error)}`;
}

/** The address guard refuses a name inside the socket's lookup, so its `Refusal` arrives as a connection error. */
export function rethrowRefusal(fault: Fault): void {
  if (fault.error instanceof Refusal) throw fault.error;
}
