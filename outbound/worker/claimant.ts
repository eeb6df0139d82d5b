import type { Platform } from "../rows/platform.ts";
import type { Queue } from "../rows/queues.ts";
import type { Rules } from "../rows/transitions.ts";
import type { Settings } from "../settings.ts";
import type { Medium } from "../states.ts";
import type { Addressing } from "../transports/message.ts";

/** Who claims and stamps: this node, or an agent through this node. `node` is the claimant's name. */
export interface Claimant extends Platform {
  settings: Settings;
  media: readonly Medium[];
  agentTag?: string;
  /** An exchange claims no more rows once their bodies come to this. */
  exchangeBytes?: number;
  addressHash(addressing: Addressing): string | undefined;
}

export function serves({ media, channels, agentTag }: Claimant, queue: Queue): boolean {
  if (agentTag !== undefined && queue.connection === undefined) return false;
  return media.includes(queue.medium) && (queue.channel === undefined || channels.has(queue.channel));
}

export function rulesFor({ settings, channels }: Claimant, queue: Queue): Rules {
  const channel = queue.channel === undefined ? undefined : channels.get(queue.channel);
  return {
    maxAttempts: channel?.maxAttempts ?? settings.maxAttempts,
    backoffBaseMs: settings.backoffBaseMs,
    timeoutMs: channel?.timeoutSeconds === undefined ? settings.timeoutMs : channel.timeoutSeconds * 1000,
    random: Math.random,
  };
}
