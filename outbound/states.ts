export const STATUSES = ["pending", "sending", "retrying", "inDoubt", "sent", "failed", "cancelled"] as const;
export type Status = (typeof STATUSES)[number];

export const ERROR_CLASSES = [
  "transient",
  "noResponse",
  "policy",
  "config",
  "auth",
  "rejected",
  "exhausted",
  "expired",
] as const;
export type ErrorClass = (typeof ERROR_CLASSES)[number];

export const MEDIA = ["webhook", "email", "sftp"] as const;
export type Medium = (typeof MEDIA)[number];

export const DELIVERIES = ["atMostOnce", "atLeastOnce"] as const;
export type Delivery = (typeof DELIVERIES)[number];

/** What an operator or a status query found out about a row in doubt. */
export const RESOLUTIONS = ["sent", "notSent", "failed"] as const;
export type Resolution = (typeof RESOLUTIONS)[number];

export function isCompleted(status: Status): boolean {
  return status === "sent" || status === "failed" || status === "cancelled";
}
