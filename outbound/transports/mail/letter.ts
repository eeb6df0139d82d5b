import { createHash } from "node:crypto";
import { formatMailbox, parseMailbox } from "../../policy/email.ts";
import { Refusal } from "../../policy/refusal.ts";
import type { MailSettings } from "../../settings.ts";
import { DEDUPE_HEADER, headerValue, ID_HEADER } from "../headers.ts";
import type { Attachment, MayWrite, Message, Report } from "../message.ts";
import type { Attempt, Raw } from "../transport.ts";
import { checkAttachments } from "./attachments.ts";

/** An email as every sender takes it. */
export interface Letter {
  from: { address: string; name?: string };
  to: string;
  subject: string;
  text: string;
  html?: string;
  attachments: Attachment[];
  messageId: string;
  headers: Record<string, string>;
}

export interface Sender {
  send(letter: Letter, attempt: Attempt, mayWrite: MayWrite): Promise<Raw<Report>>;
  /** Logs in and sends nothing. Gives the problem, if there is one. */
  verify(timeoutMs: number): Promise<string | undefined>;
  close(): Promise<void>;
}

export function createLetterWriter(mail: MailSettings): (message: Message, recipient: string) => Letter {
  const sender = parseMailbox(mail.sender);
  if (!sender) throw new Refusal("config", "MEMQL_EMAIL_SENDER is not one bare address");
  const from = { address: formatMailbox(sender), name: mail.fromName };
  return (message, recipient) => {
    const { id, dedupeKey, attachments = [] } = message;
    const problem = checkAttachments(attachments);
    if (problem) throw new Refusal("policy", problem);
    const digest = createHash("sha256").update(`${recipient} ${id}`).digest("hex").slice(0, 40);
    return {
      from,
      to: recipient,
      subject: (message.subject ?? "").replace(/\p{Cc}+/gu, " ").toWellFormed(),
      text: message.body.toString(),
      html: message.htmlBody?.length ? message.htmlBody.toString() : undefined,
      attachments,
      messageId: `<${digest}@${sender.domain}>`,
      headers: { [ID_HEADER]: headerValue(id), ...(dedupeKey && { [DEDUPE_HEADER]: headerValue(dedupeKey) }) },
    };
  };
}
