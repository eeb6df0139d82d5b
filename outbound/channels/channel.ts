import type { Delivery, Medium } from "../states.ts";

/** A `channel` declaration with its defaults filled in. Plain JSON, because an agent gets it over HTTP. */
export interface Channel {
  name: string;
  medium: Medium;
  delivery: Delivery;
  address?: string;
  path?: string;
  method: string;
  contentType: string;
  headers: Record<string, string>;
  auth: "none" | "bearer" | "basic" | "header" | "oauth2";
  authHeader?: string;
  credential?: string;
  tlsCredential?: string;
  signing: "none" | "standardWebhooks" | "hmacSha256";
  signatureHeader?: string;
  signingCredential?: string;
  acceptStatuses: number[];
  doubtStatuses: number[];
  externalId?: string;
  statusPath?: string;
  statusSent?: Record<string, (string | number | boolean)[]>;
  notFoundStatuses: number[];
  timeoutSeconds?: number;
  maxAttempts?: number;
  autoAcknowledge: boolean;
}

/** What an administrator saved with `saveOutboundConnection`. It names credentials and never holds one. */
export interface Connection {
  code: string;
  address: string;
  credential?: string;
  signingCredential?: string;
  tlsCredential?: string;
  agentTag?: string;
  concurrency?: number;
  ratePerSecond?: number;
  paused: boolean;
}
