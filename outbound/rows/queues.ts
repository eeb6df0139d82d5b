/**
 * Rows wait in queues. A queue's name says all that decides who may claim its rows and how, so a node never reads
 * past rows that are not for it: `webhook atMostOnce taxInvoices connection:ACME`.
 */
import type { ValueMap } from "../../dsl/index.ts";
import type { Medium } from "../states.ts";

export interface Queue {
  name: string;
  medium: Medium;
  atMostOnce: boolean;
  channel: string | undefined;
  destination: string;
  connection: string | undefined;
  /** Its rows have outlived several leases, so each may be what kills its worker. */
  suspect: boolean;
}

/** Wakes a worker to look at every queue again. Any other topic with a space in it is one queue's name. */
export const ALL_QUEUES = "queues";

const SUSPECT = "!";
const CONNECTION = "connection:";
const LONGEST_ORIGIN = 300;

export function destinationOf(row: ValueMap): string {
  if (row.connection !== undefined) return `${CONNECTION}${row.connection}`;
  if (row.channel !== undefined) return `channel:${row.channel}`;
  if (row.medium === "email") return "mail";
  const origin = URL.parse(row.target as string)?.origin ?? "null";
  return origin === "null" || origin.length > LONGEST_ORIGIN ? "invalid" : origin;
}

export function connectionOf(destination: string): string | undefined {
  return destination.startsWith(CONNECTION) ? destination.slice(CONNECTION.length) : undefined;
}

export function queueNameOf(row: ValueMap, destination: string): string {
  return `${row.medium} ${row.delivery ?? "atLeastOnce"} ${row.channel ?? ""} ${destination}`;
}

export function isQueueName(topic: string): boolean {
  return topic.includes(" ");
}

export function parseQueue(name: string): Queue {
  const [medium, delivery, channel, ...rest] = cleared(name).split(" ");
  const destination = rest.join(" ");
  return {
    name,
    medium: medium as Medium,
    atMostOnce: delivery === "atMostOnce",
    channel: channel || undefined,
    destination,
    connection: connectionOf(destination),
    suspect: name.startsWith(SUSPECT),
  };
}

export function suspected(name: string): string {
  return SUSPECT + cleared(name);
}

export function cleared(name: string): string {
  return name.startsWith(SUSPECT) ? name.slice(SUSPECT.length) : name;
}
