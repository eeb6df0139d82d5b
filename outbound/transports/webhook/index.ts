import type { Channel } from "../../channels/channel.ts";
import { DEFAULT_DOUBT_STATUSES } from "../../channels/names.ts";
import { standardSigner } from "../../channels/signing.ts";
import type { Resolve } from "../../policy/addresses.ts";
import { createWebhookPolicy } from "../../policy/webhook.ts";
import type { Settings } from "../../settings.ts";
import { headerValue } from "../headers.ts";
import type { Finding, MayWrite, Message, Report } from "../message.ts";
import { EXCERPT_BYTES, RESPONSE_BODY_BYTES } from "../report-text.ts";
import type { Attempt, Raw, Transport } from "../transport.ts";
import { externalIdIn, matchesStatusSent } from "./answer.ts";
import { type Called, type ChannelAddressing, createChannelCaller } from "./channel-call.ts";
import {
  classifyStatus,
  describeFault,
  describeStatus,
  isSuccess,
  isUnreachable,
  rethrowRefusal,
  type StatusRules,
} from "./classify.ts";
import { createDestinations } from "./destinations.ts";
import { type Answer, exchange } from "./exchange.ts";
import { baseHeaders, shownHeaders } from "./request-headers.ts";
import { IdleLines } from "./sockets.ts";

const DIRECT_RULES: StatusRules = { acceptStatuses: [], doubtStatuses: [...DEFAULT_DOUBT_STATUSES] };

/** Twice what is kept, so that redaction sees the whole of a secret that lies across the cap. */
function addAnswer(report: Raw<Report | Finding>, { status, body, cut }: Answer, channel?: Channel): void {
  report.responseStatus = status;
  if (body.length === 0) return;
  const bytes = 2 * (channel ? RESPONSE_BODY_BYTES : EXCERPT_BYTES);
  report.excerpt = body.toString("utf8", 0, bytes);
  if (channel) report.responseBody = report.excerpt;
  if (cut || body.length > bytes) report.cut = true;
}

function toReport({ url, headers, outcome }: Called, message: Message, channel?: Channel): Raw<Report> {
  if (outcome.kind === "vetoed") return { verdict: { kind: "unstarted" }, unreachable: false, target: url };
  if (outcome.kind === "noToken") return { verdict: outcome.verdict, unreachable: outcome.unreachable, target: url };
  const requestHeaders = shownHeaders(headers, channel);
  if (outcome.kind !== "answer") {
    rethrowRefusal(outcome);
    const kind = outcome.kind === "lost" ? "noAnswer" : "retry";
    const error = describeFault(outcome, message.timeoutMs);
    return { verdict: { kind, error }, unreachable: true, target: url, requestHeaders };
  }
  const verdict = classifyStatus(outcome.status, outcome.retryAfterMs, channel ?? DIRECT_RULES);
  const report: Raw<Report> = { verdict, unreachable: isUnreachable(outcome.status), target: url, requestHeaders };
  addAnswer(report, outcome, channel);
  if (verdict.kind === "sent" && channel?.externalId) {
    report.externalId = externalIdIn(outcome.body.toString(), channel.externalId);
  }
  return report;
}

function toFinding({ url, headers, outcome }: Called, message: Message, channel: Channel): Raw<Finding> {
  const unknown = (cause: string): Finding => ({ state: "unknown", detail: `the status query ${cause}`, target: url });
  if (outcome.kind === "vetoed") return unknown("was withdrawn");
  if (outcome.kind === "noToken") return unknown(`failed: ${outcome.verdict.error}`);
  if (outcome.kind !== "answer") return unknown(`failed: ${describeFault(outcome, message.timeoutMs)}`);
  const { status, body } = outcome;
  const finding: Raw<Finding> = unknown(`was answered with ${describeStatus(status)}`);
  finding.requestHeaders = shownHeaders(headers, channel);
  addAnswer(finding, outcome, channel);
  if (channel.notFoundStatuses.includes(status)) {
    return { ...finding, state: "notSent", detail: `${finding.detail}: the recipient does not have the message` };
  }
  if (!isSuccess(status)) return finding;
  const text = body.toString();
  if (!channel.statusSent || !matchesStatusSent(text, channel.statusSent)) {
    return { ...finding, detail: `${finding.detail}, which does not match statusSent` };
  }
  const externalId = channel.externalId && externalIdIn(text, channel.externalId);
  return { ...finding, state: "sent", detail: `${finding.detail}: the recipient has the message`, externalId };
}

export function createWebhookTransport(settings: Settings, agent: boolean, resolve?: Resolve): Transport {
  const findDestination = createDestinations(createWebhookPolicy(settings, agent), resolve);
  const idle = new IdleLines(settings.concurrency);
  const callChannel = createChannelCaller(findDestination, idle);
  const keys = settings.webhookSigningSecrets;
  const signDirect = keys.length > 0 ? standardSigner(keys, "MEMQL_OUTBOUND_WEBHOOK_SIGNING_SECRETS") : undefined;

  async function sendDirect({ message, address: url, deadline }: Attempt, mayWrite: MayWrite): Promise<Raw<Report>> {
    const { site, path } = findDestination(url, false);
    const { body, atMostOnce: fresh } = message;
    const headers = baseHeaders(message);
    headers.push("Content-Type", "application/json");
    signDirect?.(headers, message.id, body);
    const request = {
      site,
      path,
      method: "POST",
      headers,
      body,
      fresh,
      deadline,
      answerBytes: RESPONSE_BODY_BYTES,
      mayWrite,
    };
    return toReport({ url, headers, outcome: await exchange(request, idle) }, message);
  }

  async function sendOnChannel(
    attempt: Attempt,
    addressing: ChannelAddressing,
    mayWrite: MayWrite,
  ): Promise<Raw<Report>> {
    const { channel, idempotencyKey } = addressing;
    const { body, atMostOnce: fresh } = attempt.message;
    const headers = ["Content-Type", channel.contentType, "Idempotency-Key", headerValue(idempotencyKey)];
    const call = { path: channel.path, method: channel.method, headers, body, fresh, mayWrite };
    return toReport(await callChannel(attempt, addressing, call), attempt.message, channel);
  }

  return {
    send(attempt, mayWrite) {
      const { addressing } = attempt.message;
      return addressing.kind === "direct"
        ? sendDirect(attempt, mayWrite)
        : sendOnChannel(attempt, addressing, mayWrite);
    },
    async ask(attempt) {
      const { addressing } = attempt.message;
      if (addressing.kind === "direct" || !addressing.channel.statusPath) {
        return {
          state: "unanswerable",
          detail: "the channel has no statusPath; ask the recipient, then resolve the row",
        };
      }
      // A cached "not found" would have the message sent a second time.
      const headers = ["Cache-Control", "no-cache"];
      const call = { path: addressing.channel.statusPath, method: "GET", headers, fresh: true };
      return toFinding(await callChannel(attempt, addressing, call), attempt.message, addressing.channel);
    },
    close: async () => idle.close(),
  };
}
