import { messageOf } from "../../dsl/errors.ts";
import { createCredentialResolver } from "../channels/credentials.ts";
import { channelUrl, createHttpPlanner } from "../channels/http-plan.ts";
import { type Route, requireOrigins, resolveRoute } from "../channels/route.ts";
import type { Settings } from "../settings.ts";
import type { Medium } from "../states.ts";
import type { Addressing } from "../transports/message.ts";
import { createReportCleaner } from "../transports/report-text.ts";
import { createEmailPolicy } from "./email.ts";
import { servedMedia } from "./media.ts";
import { createSftpPolicy } from "./sftp.ts";
import { createWebhookPolicy } from "./webhook.ts";

function checkWebhook(settings: Settings, addressing: Addressing, route: Route): void {
  const policy = createWebhookPolicy(settings, false);
  if (addressing.kind === "direct") {
    policy(route.address, false);
    return;
  }
  const { channel, connection, idempotencyKey } = addressing;
  const saved = connection !== undefined;
  const url = channelUrl(route.address, channel.path, idempotencyKey);
  const { oauth } = createHttpPlanner()(route, channel, connection);
  if (policy(url, saved).unlisted) requireOrigins(route, "under https://*");
  if (oauth) policy(oauth.tokenUrl, saved);
}

/**
 * Why a node with these settings would not send the row, as far as that shows without the network: a name may still
 * resolve to a refused address. An agent's rows get no verdict, since it has its own credentials and no allowlist.
 */
export function policyVerdict(settings: Settings, medium: Medium, addressing: Addressing): string | undefined {
  if (addressing.kind === "channel" && addressing.connection?.agentTag) return undefined;
  if (!servedMedia(settings, false).includes(medium)) {
    return `MEMQL_OUTBOUND_${medium.toUpperCase()}_ALLOWLIST is empty, so the row would stay pending; add its target`;
  }
  const secrets: string[] = [];
  try {
    const route = resolveRoute(addressing, createCredentialResolver(settings), false, secrets);
    if (medium === "webhook") checkWebhook(settings, addressing, route);
    else if (medium === "email") createEmailPolicy(settings.emailAllowlist)(route.address);
    else if (addressing.kind === "channel") {
      createSftpPolicy(settings, false)(route.address, addressing.channel.path, addressing.idempotencyKey);
    }
    return undefined;
  } catch (error) {
    return createReportCleaner().line(messageOf(error), secrets);
  }
}
