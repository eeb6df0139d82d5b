import { once } from "node:events";
import type { AddressInfo, Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import { SMTPServer, type SMTPServerOptions } from "smtp-server";

export interface ReceivedMail {
  from: string;
  to: string[];
  raw: Buffer;
  secure: boolean;
}

/** A refusal such as `"451 try later"`, or no answer at all, or a cut connection. Undefined accepts. */
export type SmtpAnswer = `${number} ${string}` | "silence" | "drop" | undefined;
export type SmtpStep = "connect" | "login" | "sender" | "recipient" | "message";

export interface SmtpOptions {
  login?: { username: string; password: string };
  tls?: { mode: "starttls" | "implicit"; key: string; cert: string; caFile: string };
  /** False keeps only `count`, for long runs. */
  keep?: boolean;
  server?: SMTPServerOptions;
}

/** A real SMTP server on loopback. Set `on.recipient` and the like to make it misbehave. */
export async function startSmtp({ login, tls, keep = true, server: extra }: SmtpOptions = {}) {
  const sockets = new Set<Socket>();
  const on: Partial<Record<SmtpStep, () => SmtpAnswer | Promise<SmtpAnswer>>> = {};
  /** Every message that arrived whole, whatever the answer to it was. */
  const mails: ReceivedMail[] = [];
  const seen = { count: 0, connections: 0, logins: 0 };

  async function answer(step: SmtpStep, port: number, done: (error?: Error | null) => void) {
    const reply = await on[step]?.();
    if (reply === undefined) done();
    else if (reply === "drop") [...sockets].find((socket) => socket.remotePort === port)?.destroy();
    else if (reply !== "silence")
      done(Object.assign(new Error(reply.slice(4)), { responseCode: Number.parseInt(reply, 10) }));
  }

  const server = new SMTPServer({
    disableReverseLookup: true,
    closeTimeout: 1,
    secure: tls?.mode === "implicit",
    key: tls?.key,
    cert: tls?.cert,
    disabledCommands: [...(tls ? [] : ["STARTTLS"]), ...(login ? [] : ["AUTH"])],
    allowInsecureAuth: true,
    onConnect: (session, done) => answer("connect", session.remotePort, done),
    onAuth({ username, password }, session, done) {
      seen.logins++;
      const user = username === login?.username && password === login?.password ? username : undefined;
      return answer("login", session.remotePort, (error) => done(error, { user }));
    },
    onMailFrom: (_address, session, done) => answer("sender", session.remotePort, done),
    onRcptTo: (_address, session, done) => answer("recipient", session.remotePort, done),
    async onData(stream, { envelope, secure, remotePort }, done) {
      const raw = await buffer(stream).catch(() => undefined);
      if (raw === undefined) return;
      const from = envelope.mailFrom ? envelope.mailFrom.address : "";
      if (keep) mails.push({ from, to: envelope.rcptTo.map(({ address }) => address), raw, secure });
      seen.count++;
      await answer("message", remotePort, done);
    },
    ...extra,
  });
  server.on("error", () => {});
  server.server.on("connection", (socket) => {
    seen.connections++;
    sockets.add(socket.once("close", () => sockets.delete(socket)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.server.address() as AddressInfo;

  return {
    port,
    on,
    mails,
    seen,
    sockets,
    /** The settings that send through it. Add an allowlist. */
    env: {
      MEMQL_EMAIL_SENDER: "outbox@shop.example",
      MEMQL_EMAIL_SMTP_HOST: "127.0.0.1",
      MEMQL_EMAIL_SMTP_PORT: String(port),
      MEMQL_EMAIL_SMTP_TLS: tls?.mode ?? "none",
      ...(tls && { MEMQL_EMAIL_CA_FILE: tls.caFile }),
      ...(login && { MEMQL_EMAIL_SMTP_USERNAME: login.username, MEMQL_EMAIL_SMTP_PASSWORD: login.password }),
    },
    async close() {
      await new Promise<void>((resolve) => server.close(() => resolve()));
    },
  };
}
