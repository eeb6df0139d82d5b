import { connect } from "node:net";
import { Readable } from "node:stream";
import SMTPConnection, { type SMTPConnectionSendInfo, type SMTPError } from "nodemailer/lib/smtp-connection";
import { messageOf } from "../../../dsl/errors.ts";
import type { SmtpSettings } from "../../settings-mail.ts";
import type { MayWrite, Report, Verdict } from "../message.ts";
import type { Link } from "../sessions/link.ts";
import { Busy, Pool } from "../sessions/pool.ts";
import type { Attempt } from "../transport.ts";
import type { Letter, Sender } from "./letter.ts";
import { composeMime } from "./mime.ts";

/** How far the message's own bytes got. A server takes nothing until the dot that follows the last of them. */
type Progress = "unwritten" | "withheld" | "partly" | "dotted";

const CHUNK_BYTES = 64 * 1024;
/** The link's deadline is the only one that counts. */
const NEVER_MS = 2 ** 31 - 1;

async function openSession(smtp: SmtpSettings, link: Link): Promise<SMTPConnection> {
  const session = new SMTPConnection({
    connection: link.socket,
    host: smtp.host,
    port: smtp.port,
    secure: smtp.tls === "implicit",
    requireTLS: smtp.tls === "starttls",
    ignoreTLS: smtp.tls === "none",
    tls: { ca: smtp.ca, rejectUnauthorized: true },
    connectionTimeout: NEVER_MS,
    greetingTimeout: NEVER_MS,
    socketTimeout: NEVER_MS,
    socketCloseTimeout: 0,
  });
  session.on("error", (error: Error) => link.destroy(error));
  link.socket.once("close", () => setImmediate(() => session.close()));
  await link.request((done) => session.connect(done));
  if (smtp.username !== undefined) {
    await link.request<boolean>((done) => session.login({ user: smtp.username, pass: smtp.password }, done));
  }
  return session;
}

/** Nodemailer gives the same error for a drop before DATA and after the dot, but reads this only once it has a 354. */
function watchedStream(mime: Buffer, link: Link, mayWrite: MayWrite, advance: (progress: Progress) => void): Readable {
  let offset = 0;
  return new Readable({
    highWaterMark: 0,
    read() {
      if (!link.alive) return;
      if (offset === 0 && !mayWrite()) {
        advance("withheld");
        return link.destroy();
      }
      const chunk = offset < mime.length ? mime.subarray(offset, offset + CHUNK_BYTES) : null;
      offset += CHUNK_BYTES;
      advance(chunk ? "partly" : "dotted");
      this.push(chunk);
    },
  });
}

function refusalCode(error: unknown): number | undefined {
  const code = (error as SMTPError).responseCode;
  return code !== undefined && code >= 400 && code < 600 ? code : undefined;
}

function describeFault(error: unknown): string {
  // OpenSSL's message is a dump of its error stack.
  const { reason } = error as { reason?: string };
  const cause = reason ?? messageOf(error);
  if (/wrong version number|packet length too long/.test(cause))
    return "it does not speak TLS at once; check MEMQL_EMAIL_SMTP_PORT and MEMQL_EMAIL_SMTP_TLS";
  return /self.signed|unable to (verify|get)/.test(cause)
    ? `${cause}; if its CA is private, set MEMQL_EMAIL_CA_FILE`
    : cause;
}

function judge(error: unknown, progress: Progress, server: string): Verdict {
  const { code, command, response } = error as SMTPError;
  const status = refusalCode(error);
  if (progress === "withheld") return { kind: "unstarted" };
  if (status === undefined) {
    return progress === "dotted"
      ? { kind: "noAnswer", error: `${server} got the whole message and did not confirm it: ${messageOf(error)}` }
      : { kind: "retry", error: `${server} did not get the message: ${describeFault(error)}` };
  }
  const answer = `${server} answered ${response}`;
  if (status < 500) return { kind: "retry", error: answer };
  if (command === "STARTTLS") {
    const fix = "it offers no STARTTLS, so check MEMQL_EMAIL_SMTP_PORT and MEMQL_EMAIL_SMTP_TLS";
    return { kind: "failed", errorClass: "config", error: `${answer}; ${fix}` };
  }
  if (code === "EAUTH" || status === 530) {
    const fix = "check MEMQL_EMAIL_SMTP_USERNAME and MEMQL_EMAIL_SMTP_PASSWORD";
    return { kind: "failed", errorClass: "auth", error: `${answer}; ${fix}` };
  }
  const part = { "MAIL FROM": "MEMQL_EMAIL_SENDER", "RCPT TO": "the recipient's address" }[command ?? ""];
  return { kind: "failed", errorClass: "rejected", error: part ? `${answer}; check ${part}` : answer };
}

export function createSmtpSender(smtp: SmtpSettings, connections: number): Sender {
  const server = `the mail server ${smtp.host}:${smtp.port}`;
  const pool = new Pool<SMTPConnection>(
    {
      dial: () => connect({ host: smtp.host, port: smtp.port, noDelay: true }),
      open: (link) => openSession(smtp, link),
      quit: (session) => session.quit(),
    },
    connections,
  );

  async function send(letter: Letter, { deadline }: Attempt, mayWrite: MayWrite): Promise<Report> {
    const mime = await composeMime(letter);
    let progress: Progress = "unwritten";
    const advance = (reached: Progress): void => {
      progress = reached;
    };
    try {
      const { response } = await pool.use(
        deadline,
        (session, link) => {
          const envelope = { from: letter.from.address, to: [letter.to] };
          const stream = watchedStream(mime, link, mayWrite, advance);
          return link.request<SMTPConnectionSendInfo>((done) => session.send(envelope, stream, done));
        },
        (error) => progress === "unwritten" && (refusalCode(error) ?? 421) === 421,
      );
      const answer = { responseStatus: Number.parseInt(response, 10), excerpt: response, responseBody: response };
      return { verdict: { kind: "sent" }, unreachable: false, ...answer };
    } catch (error) {
      const verdict = judge(error, progress, server);
      const responseStatus = refusalCode(error);
      const unreachable = verdict.kind !== "unstarted" && !(error instanceof Busy) && (responseStatus ?? 421) === 421;
      const { response } = error as SMTPError;
      return { verdict, unreachable, responseStatus, excerpt: response, responseBody: response };
    }
  }

  return {
    send,
    async verify(timeoutMs) {
      try {
        return await pool.use(
          performance.now() + timeoutMs,
          async () => undefined,
          () => false,
        );
      } catch (error) {
        const verdict = judge(error, "unwritten", server);
        return verdict.kind === "failed" ? verdict.error : `cannot log in to ${server}: ${describeFault(error)}`;
      }
    },
    close: async () => pool.close(),
  };
}
