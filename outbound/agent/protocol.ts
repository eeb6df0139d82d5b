/** What an agent and a node say to each other, as JSON. */
import type { Channel, Connection } from "../channels/channel.ts";
import type { Medium } from "../states.ts";
import type { Message } from "../transports/message.ts";
import type { Claim, Result, Supply, Ticket } from "../worker/ledger.ts";

export const AGENT_ROUTES = "/api/agent";
export type AgentRoute = "heartbeat" | "poll" | "exchange" | "pin" | "return" | "leave";

/** What one request may hold. */
export const MOST = { results: 2048, wants: 256, rows: 2048, credentials: 1000, lanes: 100 } as const;
/** How many agents may share a tag. */
export const MOST_AGENTS = 100;
/** A node answers a poll by this time, which is short of the idle limits of common proxies. */
export const LONGEST_POLL_MS = 20_000;

/** Comes with every request, so that any node can answer it. */
export interface Identity {
  name: string;
  tag: string;
  media: Medium[];
}

export interface PollAnswer {
  queues: [queue: string, dueInMs: number][];
  /** Given back with the next poll, which then waits until the queues are otherwise. */
  seen: string;
}

/** Where an at-most-once attempt is about to go, for an address that only the agent knows. */
export interface Pin {
  ticket: Ticket;
  addressHash: string;
}

/** Two machines share no clock, so a start travels as an age. */
export type WireResult = Omit<Result, "startedAt"> & { ageMs: number };

export function packResult({ ticket, outcome, startedAt, durationMs }: Result): WireResult {
  return { ticket, outcome, durationMs, ageMs: performance.now() - startedAt };
}

export function unpackResult({ ticket, outcome, ageMs, durationMs }: WireResult): Result {
  return { ticket, outcome, durationMs: Math.min(durationMs, ageMs), startedAt: performance.now() - ageMs };
}

/** Bodies are in base64. */
type WireMessage = Omit<Message, "addressing" | "body" | "htmlBody"> & {
  idempotencyKey: string;
  body: string;
  htmlBody?: string;
};

/** The rows of one queue share their channel and connection. */
export interface WireSupply extends Omit<Supply, "claims"> {
  claims: (Omit<Claim, "message"> & { message: WireMessage })[];
  route?: { channel: Channel; connection?: Connection };
}

export interface ExchangeAnswer {
  supplies: WireSupply[];
  postponed: number[];
}

export function packSupply(supply: Supply): WireSupply {
  let route: WireSupply["route"];
  const claims = supply.claims.map((claim) => {
    const { addressing, body, htmlBody, ...rest } = claim.message;
    if (addressing.kind === "direct") throw new Error(`row ${rest.id} has no connection, so it is not an agent's`);
    const { channel, connection, idempotencyKey } = addressing;
    route ??= { channel, connection };
    const message = { ...rest, idempotencyKey, body: body.toString("base64"), htmlBody: htmlBody?.toString("base64") };
    return { ...claim, message };
  });
  return { ...supply, claims, route };
}

export function unpackSupply({ route, claims, ...supply }: WireSupply): Supply {
  if (!route) return { ...supply, claims: [] };
  const unpack = ({ idempotencyKey, body, htmlBody, ...rest }: WireMessage): Message => ({
    ...rest,
    addressing: { kind: "channel", channel: route.channel, connection: route.connection, idempotencyKey },
    body: Buffer.from(body, "base64"),
    htmlBody: htmlBody === undefined ? undefined : Buffer.from(htmlBody, "base64"),
  });
  return { ...supply, claims: claims.map((claim) => ({ ...claim, message: unpack(claim.message) })) };
}
