import { secretsOfSettings } from "../../channels/secrets.ts";
import { createEmailPolicy } from "../../policy/email.ts";
import { Refusal } from "../../policy/refusal.ts";
import type { MailSettings, Settings } from "../../settings.ts";
import { createReportCleaner } from "../report-text.ts";
import type { Transport, TransportOptions } from "../transport.ts";
import { mailConcurrency } from "./concurrency.ts";
import { createLetterWriter, type Sender } from "./letter.ts";
import { createLogSender } from "./log-sender.ts";

const NO_TRANSPORT = "no mail transport is set here; set MEMQL_EMAIL_SMTP_HOST or the MEMQL_EMAIL_AZURE_* variables";

async function loadSender(mail: Exclude<MailSettings, { transport: "log" }>, settings: Settings): Promise<Sender> {
  return mail.transport === "smtp"
    ? (await import("./smtp.ts")).createSmtpSender(mail, mailConcurrency(settings))
    : (await import("./graph.ts")).createGraphSender(mail, mailConcurrency(settings));
}

export async function createMailTransport(settings: Settings, { log, agent }: TransportOptions): Promise<Transport> {
  const { mail } = settings;
  if (!mail) throw new Refusal("config", NO_TRANSPORT);
  const admit = createEmailPolicy(agent ? ["*"] : settings.emailAllowlist);
  const write = createLetterWriter(mail);
  const sender = mail.transport === "log" ? createLogSender(log) : await loadSender(mail, settings);
  return {
    async send(attempt, mayWrite) {
      const letter = write(attempt.message, admit(attempt.address));
      const requestHeaders = { From: letter.from.address, "Message-ID": letter.messageId, ...letter.headers };
      return { ...(await sender.send(letter, attempt, mayWrite)), requestHeaders };
    },
    close: () => sender.close(),
  };
}

/** Logs in to the mail service and sends nothing. Gives the problem, if there is one. */
export async function verifyMail(settings: Settings): Promise<string | undefined> {
  const { mail } = settings;
  if (!mail) return NO_TRANSPORT;
  if (mail.transport === "log") return undefined;
  const sender = await loadSender(mail, settings);
  const problem = await sender.verify(settings.timeoutMs).finally(() => sender.close());
  return problem && createReportCleaner().line(problem, secretsOfSettings(settings));
}
