import { DEFAULT_DOUBT_STATUSES } from "../../channels/names.ts";
import { Refusal } from "../../policy/refusal.ts";
import type { GraphSettings } from "../../settings-mail.ts";
import type { MayWrite, Message, Report, Verdict } from "../message.ts";
import { RESPONSE_BODY_BYTES } from "../report-text.ts";
import type { Attempt, Raw } from "../transport.ts";
import { parseAnswer, valueAt } from "../webhook/answer.ts";
import { classifyStatus, describeFault, describeStatus, isUnreachable } from "../webhook/classify.ts";
import { type Answer, exchange, type Outcome } from "../webhook/exchange.ts";
import { IdleLines } from "../webhook/sockets.ts";
import { GraphTokens } from "./graph-tokens.ts";
import type { Letter, Sender } from "./letter.ts";
import { trustedSite } from "./trusted-site.ts";

const LARGEST_REQUEST_BYTES = 4 * 1024 * 1024;

const FIXES: Record<number, string> = {
  401: "check that MEMQL_EMAIL_GRAPH_URL and MEMQL_EMAIL_AZURE_AUTHORITY_HOST are of one cloud, and that the tenant has Exchange Online",
  403: "grant the application Mail.Send, with an administrator's consent, for the mailbox in MEMQL_EMAIL_SENDER",
  404: "check that MEMQL_EMAIL_SENDER is a mailbox in this tenant",
};

/** JSON rather than MIME, which Graph wants in base64 once more: 3 MB of files would then pass its limit. */
function requestBody({ from, to, subject, text, html, attachments, messageId, headers }: Letter): Buffer {
  const message = {
    from: { emailAddress: from },
    toRecipients: [{ emailAddress: { address: to } }],
    subject,
    body: html === undefined ? { contentType: "Text", content: text } : { contentType: "HTML", content: html },
    internetMessageId: messageId,
    internetMessageHeaders: Object.entries(headers).map(([name, value]) => ({ name, value })),
    attachments: attachments.map(({ name, contentType, base64 }) => ({
      "@odata.type": "#microsoft.graph.fileAttachment",
      name,
      contentType,
      contentBytes: Buffer.from(base64, "base64").toString("base64"),
    })),
  };
  const body = Buffer.from(JSON.stringify({ message }));
  if (body.length <= LARGEST_REQUEST_BYTES) return body;
  const cause = `the email comes to ${body.length} bytes with its attachments in base64, and Microsoft Graph takes ${LARGEST_REQUEST_BYTES}`;
  throw new Refusal("policy", `${cause}; shorten the body, send a link to the files, or use SMTP`);
}

function judge({ status, retryAfterMs, body }: Answer, { addressing }: Message): Verdict {
  const doubtStatuses = addressing.kind === "channel" ? addressing.channel.doubtStatuses : [...DEFAULT_DOUBT_STATUSES];
  const verdict = classifyStatus(status, retryAfterMs, { acceptStatuses: [], doubtStatuses });
  if (!("error" in verdict)) return verdict;
  const code = valueAt(parseAnswer(body.toString()), "error.code");
  const said = `Microsoft Graph answered ${describeStatus(status)}${typeof code === "string" ? ` (${code})` : ""}`;
  const doubt = verdict.kind === "noAnswer" ? "that leaves open whether it took the email" : undefined;
  return { ...verdict, error: `${said}; ${doubt ?? FIXES[status] ?? "the attempt log has its answer"}` };
}

function toReport(outcome: Outcome, message: Message): Raw<Report> {
  if (outcome.kind === "vetoed") return { verdict: { kind: "unstarted" }, unreachable: false };
  if (outcome.kind !== "answer") {
    const error = `Microsoft Graph: ${describeFault(outcome, message.timeoutMs)}`;
    return { verdict: { kind: outcome.kind === "lost" ? "noAnswer" : "retry", error }, unreachable: true };
  }
  const { status, body, cut } = outcome;
  const excerpt = body.toString() || undefined;
  const answer = { responseStatus: status, excerpt, responseBody: excerpt, cut };
  return { verdict: judge(outcome, message), unreachable: isUnreachable(status), ...answer };
}

export function createGraphSender(graph: GraphSettings, concurrency: number): Sender {
  const site = trustedSite(graph.graphUrl, graph.ca);
  const idle = new IdleLines(concurrency);
  const tokens = new GraphTokens(graph, idle);

  async function send(letter: Letter, attempt: Attempt, mayWrite: MayWrite): Promise<Raw<Report>> {
    const { message, deadline, secrets } = attempt;
    const path = `/v1.0/users/${encodeURIComponent(letter.from.address)}/sendMail`;
    const body = requestBody(letter);
    const request = { site, path, method: "POST", body, fresh: message.atMostOnce, deadline, mayWrite };
    for (let renewed = false; ; renewed = true) {
      const token = await tokens.get(deadline, message.timeoutMs);
      if (token.kind === "noToken") return { verdict: token.verdict, unreachable: token.unreachable };
      secrets.push(token.value);
      const headers = ["Authorization", `Bearer ${token.value}`, "Content-Type", "application/json"];
      const outcome = await exchange({ ...request, headers, answerBytes: RESPONSE_BODY_BYTES }, idle);
      if (renewed || outcome.kind !== "answer" || outcome.status !== 401) return toReport(outcome, message);
      tokens.drop(token);
    }
  }

  return {
    send,
    async verify(timeoutMs) {
      const token = await tokens.get(performance.now() + timeoutMs, timeoutMs);
      return token.kind === "noToken" ? token.verdict.error : undefined;
    },
    close: async () => idle.close(),
  };
}
