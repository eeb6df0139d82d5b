import type { ErrorClass, Status } from "../../states.ts";

export const STATUS_LABELS: Record<Status, string> = {
  pending: "Pending",
  sending: "Sending",
  retrying: "Retrying",
  inDoubt: "In doubt",
  sent: "Sent",
  failed: "Failed",
  cancelled: "Cancelled",
};

export const ERROR_LABELS: Record<ErrorClass, string> = {
  transient: "Temporary failure",
  noResponse: "No answer came",
  policy: "Refused by policy",
  config: "Not configured",
  auth: "Credentials refused",
  rejected: "Rejected by the recipient",
  exhausted: "Out of attempts",
  expired: "Expired",
};

export function number(value: number): string {
  return value.toLocaleString("en");
}

/** The server stops counting what waits at 1,000. */
export function capped(value: number): string {
  return value >= 1000 ? `${number(value)}+` : number(value);
}

/** `plural(2, "row")` is `2 rows`. */
export function plural(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** `span(4_000_000)` is `1h 6m`. */
export function span(ms: number): string {
  const seconds = Math.floor(Math.max(0, ms) / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

export function duration(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function size(bytes: number): string {
  return bytes < 1024 ? `${bytes} B` : `${number(Math.round(bytes / 102.4) / 10)} KB`;
}

export function dateTime(time: string, options: Intl.DateTimeFormatOptions = {}): string {
  const parts = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" } as const;
  return new Date(time).toLocaleString("en", { ...parts, hourCycle: "h23", ...options });
}

/** The server's messages are written for a terminal, in lower case. */
export function sentence(message: string): string {
  return message.replace(/^[a-z]+(?=[ ,])/, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}

/** `compact(1_284_000)` is `1.28M`. */
export function compact(value: number): string {
  return value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
}
