import { simpleParser } from "mailparser";
import { pino } from "pino";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { readSettings } from "../../../../outbound/settings.ts";
import { verifyMail } from "../../../../outbound/transports/mail/index.ts";
import { onChannel } from "../../../support/courier.ts";
import { ALLOW_RECIPIENT, attachment, courierFrom, email, PDF, RECIPIENT, running } from "../../../support/mail.ts";
import { makeMailTls } from "../../../support/mail-tls.ts";
import { needs } from "../../../support/programs.ts";
import { type SmtpOptions, startSmtp } from "../../../support/smtp.ts";

const login = { username: "outbox", password: "smtp-pass-9f3a" };

async function setUp(options: SmtpOptions = {}, extra = {}) {
  const smtp = await running(startSmtp(options));
  const env = { ...smtp.env, ...ALLOW_RECIPIENT, ...extra };
  const courier = courierFrom(env);
  return {
    smtp,
    courier,
    verify: () => verifyMail(readSettings(env)),
    parsed: (index = 0) => simpleParser(smtp.mails[index].raw),
  };
}

const numbered = (count: number) => Array.from({ length: count }, (_, index) => email({ id: `row-${index}` }));

describe("what arrives", () => {
  test("text, HTML, the From name and both headers, for one recipient", async () => {
    const { smtp, courier, parsed } = await setUp({}, { MEMQL_EMAIL_FROM_NAME: 'Müller, "Söhne" <GmbH>' });
    const body = Buffer.from("Grüße\n.\nend\n");
    const report = await courier.send(email({ body, htmlBody: Buffer.from("<p>Grüße</p>"), dedupeKey: "order 7" }));
    expect(report).toMatchObject({ verdict: { kind: "sent" }, responseStatus: 250, target: RECIPIENT });
    expect(smtp.mails).toMatchObject([{ from: "outbox@shop.example", to: [RECIPIENT] }]);
    const mail = await parsed();
    expect(mail).toMatchObject({ subject: "Your order", text: "Grüße\n.\nend\n", html: "<p>Grüße</p>" });
    expect(mail.from.value).toEqual([{ address: "outbox@shop.example", name: 'Müller, "Söhne" <GmbH>' }]);
    expect(mail.messageId).toBe(report.requestHeaders?.["Message-ID"]);
    expect(String(smtp.mails[0].raw)).toContain("X-Memql-Outbound-Id: row-1\r\nX-Memql-Dedupe-Key: order 7\r\n");
  });

  test("line breaks in a subject or a key add no header", async () => {
    const { smtp, courier, parsed } = await setUp();
    await courier.send(email({ subject: "請求書\r\nBcc: eve@other.example", dedupeKey: "注文\r\nX-Extra: 1" }));
    const { subject, headers } = await parsed();
    expect(subject).toBe("請求書 Bcc: eve@other.example");
    expect(headers.get("x-memql-dedupe-key")).toBe("%E6%B3%A8%E6%96%87%0D%0AX-Extra: 1");
    expect([headers.has("bcc"), headers.has("x-extra"), smtp.mails[0].to]).toEqual([false, false, [RECIPIENT]]);
  });

  test.each(["Hi =?utf-8?q?a=0D=0Ab?=", `Grüße =?utf-8?b?eA==?= ${"and more ".repeat(20)}!`])(
    "a subject that looks encoded stays text: %s",
    async (subject) => {
      const { courier, parsed } = await setUp();
      await courier.send(email({ subject }));
      expect((await parsed()).subject).toBe(subject);
    },
  );

  test("no line passes SMTP's limit, and none ends in a bare CR or LF", async () => {
    const { smtp, courier, parsed } = await setUp();
    const [subject, text] = ["s".repeat(1200), `${"t".repeat(5000)}\r.\rend\n`];
    await courier.send(email({ subject, body: Buffer.from(text), dedupeKey: "鍵".repeat(200) }));
    const lines = String(smtp.mails[0].raw).split("\r\n");
    expect(lines.filter((line) => line.length > 998 || /[\r\n]/.test(line))).toEqual([]);
    expect((await parsed()).subject).toBe(subject);
  });

  test("an empty body is an email too", async () => {
    const { courier, parsed } = await setUp();
    expect((await courier.send(email({ body: Buffer.alloc(0) }))).verdict.kind).toBe("sent");
    expect((await parsed()).text?.trim() ?? "").toBe("");
  });

  test.each(["A+b@bücher.example", "A+b@XN--BCHER-KVA.example"])("%s keeps its local part", async (target) => {
    const { smtp, courier } = await setUp({}, { MEMQL_OUTBOUND_EMAIL_ALLOWLIST: "Bücher.example" });
    await courier.send(email({}, target));
    // The server decodes the envelope's domain.
    expect(smtp.mails[0].to).toEqual(["A+b@bücher.example"]);
    expect(String(smtp.mails[0].raw)).toContain("To: A+b@xn--bcher-kva.example\r\n");
  });

  test.each(["invoice.pdf", "請求書 2027年1月.pdf", "فاتورة.pdf", `Счёт "№7"; 100% 🧾${"я".repeat(120)}.pdf`])(
    "an attachment named %s, byte for byte",
    async (name) => {
      const { courier, parsed } = await setUp();
      const text = Buffer.from("a\nb\r\nc\r");
      await courier.send(email({ attachments: [attachment(name), attachment("lines.csv", text, "text/csv")] }));
      const [pdf, csv] = (await parsed()).attachments;
      expect([pdf.filename, pdf.contentType, pdf.content.equals(PDF)]).toEqual([name, "application/pdf", true]);
      expect(csv.content).toEqual(text);
    },
  );

  test("3 MB of attachments go, and a byte more does not", async () => {
    const { smtp, courier, parsed } = await setUp();
    const sized = (bytes: number) => email({ attachments: [attachment("a.pdf", Buffer.alloc(bytes, PDF))] });
    await courier.send(sized(3_000_000));
    expect((await parsed()).attachments[0].content.equals(Buffer.alloc(3_000_000, PDF))).toBe(true);
    expect((await courier.send(sized(3_000_001))).verdict).toMatchObject({ errorClass: "policy" });
    expect(smtp.seen.count).toBe(1);
  });
});

describe("faults", () => {
  test.each(["eve@other.example", `${RECIPIENT}, eve@other.example`])("%s gets no connection", async (target) => {
    const { smtp, courier } = await setUp();
    expect((await courier.send(email({}, target))).verdict).toMatchObject({ kind: "failed", errorClass: "policy" });
    expect(smtp.seen.connections).toBe(0);
  });

  test.each([
    ["connect", "421 too busy", { kind: "retry" }, true],
    ["connect", "554 go away", { errorClass: "rejected" }, false],
    ["login", "454 try later", { kind: "retry" }, false],
    ["login", "535 wrong", { errorClass: "auth" }, false],
    ["sender", "530 log in first", { errorClass: "auth" }, false],
    [
      "sender",
      "553 not yours",
      { errorClass: "rejected", error: expect.stringContaining("MEMQL_EMAIL_SENDER") },
      false,
    ],
    ["recipient", "450 greylisted", { kind: "retry" }, false],
    [
      "recipient",
      "550 no such user",
      { errorClass: "rejected", error: expect.stringContaining("no such user") },
      false,
    ],
    ["message", "451 try later", { kind: "retry" }, false],
    ["message", "554 spam", { errorClass: "rejected" }, false],
  ] as const)("at %s, %s", async (step, reply, verdict, unreachable) => {
    const { smtp, courier } = await setUp({ login });
    smtp.on[step] = () => reply;
    const responseStatus = Number.parseInt(reply, 10);
    expect(await courier.send(email())).toMatchObject({ verdict, unreachable, responseStatus });
    smtp.on[step] = undefined;
    expect((await courier.send(email())).verdict.kind).toBe("sent");
  });

  test.each(["connect", "login", "sender", "recipient"] as const)(
    "a drop or silence at %s is a retry",
    async (step) => {
      const { smtp, courier } = await setUp({ login });
      for (const fault of ["drop", "silence"] as const) {
        smtp.on[step] = () => fault;
        expect(await courier.send(email({ timeoutMs: 400 }))).toMatchObject({
          verdict: { kind: "retry" },
          unreachable: true,
        });
      }
      expect(smtp.mails).toEqual([]);
    },
  );

  test.each(["drop", "silence"] as const)(
    "a %s after the dot is a lost answer, on a reused connection too",
    async (fault) => {
      const { smtp, courier, parsed } = await setUp();
      await courier.send(email({ id: "earlier" }));
      smtp.on.message = () => fault;
      expect((await courier.send(email({ timeoutMs: 2000 }))).verdict.kind).toBe("noAnswer");
      expect(smtp.seen).toMatchObject({ count: 2, connections: 1 });
      smtp.on.message = undefined;
      await courier.send(email());
      const [earlier, first, second] = await Promise.all([0, 1, 2].map(parsed));
      expect(second.messageId).toBe(first.messageId);
      expect(earlier.messageId).not.toBe(first.messageId);
    },
  );

  test("a server that is down is a retry", async () => {
    const { smtp, courier } = await setUp();
    await smtp.close();
    expect(await courier.send(email())).toMatchObject({ verdict: { kind: "retry" }, unreachable: true });
  });

  test("a claim that ran out sends nothing", async () => {
    const { smtp, courier } = await setUp();
    expect(await courier.send(email(), () => false)).toMatchObject({
      verdict: { kind: "unstarted" },
      unreachable: false,
    });
    await courier.send(email());
    expect(smtp.seen.count).toBe(1);
  });

  test("a password that the server echoes stays out of the report", async () => {
    const { smtp, courier } = await setUp({ login });
    const plain = btoa(`\0${login.username}\0${login.password}`);
    smtp.on.login = () => `535 ${login.password} ${plain} ${btoa(login.password)} is wrong`;
    const report = JSON.stringify(await courier.send(email()));
    expect(report).toContain("is wrong");
    for (const form of [login.password, plain, btoa(login.password)]) expect(report).not.toContain(form);
  });
});

describe("the pool", () => {
  test("many emails share a few logins", async () => {
    const { smtp, courier } = await setUp({ login });
    const reports = await Promise.all(numbered(100).map((message) => courier.send(message)));
    expect(reports.filter(({ verdict }) => verdict.kind !== "sent")).toEqual([]);
    expect(smtp.seen.count).toBe(100);
    expect(smtp.seen.logins).toBeLessThanOrEqual(courier.mailConcurrency);
  });

  test("a wrong password is tried once for all that wait", async () => {
    const { smtp, courier } = await setUp({ login }, { MEMQL_EMAIL_SMTP_PASSWORD: "mistyped" });
    const reports = await Promise.all(numbered(10).map((message) => courier.send(message)));
    expect(reports).toMatchObject(Array(10).fill({ verdict: { errorClass: "auth" } }));
    expect(smtp.seen.logins).toBe(1);
  });

  test("a server that allows two connections still gets every email", async () => {
    const { smtp, courier } = await setUp({ server: { maxClients: 2 } });
    const reports = await Promise.all(numbered(30).map((message) => courier.send(message)));
    expect(reports.filter(({ verdict }) => verdict.kind !== "sent")).toEqual([]);
    expect(smtp.seen.count).toBe(30);
  });

  test.each(["drop", "421 too many messages"] as const)(
    "a reused connection that ends with %s costs no attempt",
    async (fault) => {
      const { smtp, courier } = await setUp();
      await courier.send(email());
      smtp.on.sender = () => (smtp.seen.connections === 1 ? fault : undefined);
      expect((await courier.send(email({ atMostOnce: true }))).verdict.kind).toBe("sent");
      expect(smtp.seen).toMatchObject({ count: 2, connections: 2 });
    },
  );

  test("closing ends every connection", async () => {
    const { smtp, courier } = await setUp();
    await Promise.all(numbered(20).map((message) => courier.send(message)));
    await courier.close();
    await expect.poll(() => smtp.sockets.size, { timeout: 4000 }).toBe(0);
  });
});

describe("verifyMail", () => {
  test("logs in and sends nothing", async () => {
    const { smtp, verify } = await setUp({ login });
    expect(await verify()).toBeUndefined();
    expect(smtp.seen).toMatchObject({ logins: 1, count: 0 });
  });

  test("names the settings of a refused login, and a server that is down", async () => {
    const { smtp, verify } = await setUp({ login }, { MEMQL_EMAIL_SMTP_PASSWORD: "mistyped" });
    expect(await verify()).toContain("MEMQL_EMAIL_SMTP_PASSWORD");
    await smtp.close();
    expect(await verify()).toMatch(/cannot log in .*ECONNREFUSED/);
  });
});

test("by default, a server without STARTTLS never sees the password", async () => {
  const { smtp, courier } = await setUp({ login }, { MEMQL_EMAIL_SMTP_TLS: "" });
  expect((await courier.send(email())).verdict).toMatchObject({
    errorClass: "config",
    error: expect.stringContaining("STARTTLS"),
  });
  expect(smtp.seen).toMatchObject({ logins: 0, count: 0 });
});

test("implicit TLS on a plain port names the settings", async () => {
  const { verify } = await setUp({}, { MEMQL_EMAIL_SMTP_TLS: "implicit" });
  expect(await verify()).toContain("MEMQL_EMAIL_SMTP_PORT and MEMQL_EMAIL_SMTP_TLS");
});

const openssl = needs("openssl", "SMTP over TLS");
describe.skipIf(!openssl).each(["starttls", "implicit"] as const)("%s", (mode) => {
  const tls = openssl ? makeMailTls() : undefined;
  afterAll(() => tls?.remove());

  test("delivers when the certificate is trusted", async () => {
    const { smtp, courier } = await setUp({ login, tls: { ...tls, mode } });
    expect((await courier.send(email())).verdict.kind).toBe("sent");
    expect(smtp.mails).toMatchObject([{ secure: true }]);
  });

  test("does not log in when it is not, and says what to set", async () => {
    const { smtp, courier } = await setUp({ login, tls: { ...tls, mode } }, { MEMQL_EMAIL_CA_FILE: "" });
    expect((await courier.send(email())).verdict).toEqual({
      kind: "retry",
      error: expect.stringContaining("MEMQL_EMAIL_CA_FILE"),
    });
    expect(smtp.seen.logins).toBe(0);
  });

  test("checks the certificate whatever NODE_TLS_REJECT_UNAUTHORIZED says", async () => {
    const { smtp, courier } = await setUp({ login, tls: { ...tls, mode } }, { MEMQL_EMAIL_CA_FILE: "" });
    vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
    onTestFinished(() => void vi.unstubAllEnvs());
    expect((await courier.send(email())).verdict.kind).toBe("retry");
    expect(smtp.seen.logins).toBe(0);
  });

  test("silence after the dot is a lost answer", async () => {
    const { smtp, courier } = await setUp({ tls: { ...tls, mode } });
    await courier.send(email());
    smtp.on.message = () => "silence";
    expect((await courier.send(email({ timeoutMs: 1500 }))).verdict.kind).toBe("noAnswer");
  });
});

test("the log sender logs the email without its content, under the same policy", async () => {
  const lines: string[] = [];
  const log = pino({}, { write: (line) => lines.push(line) });
  const courier = courierFrom({ MEMQL_EMAIL_TRANSPORT: "log", ...ALLOW_RECIPIENT }, { log });
  expect((await courier.send(email())).verdict.kind).toBe("sent");
  expect((await courier.send(email({}, "eve@other.example"))).verdict).toMatchObject({ errorClass: "policy" });
  expect((await courier.send(email(), () => false)).verdict.kind).toBe("unstarted");
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([{ id: "row-1", to: RECIPIENT }]);
  expect(lines.join()).not.toMatch(/shipped|Your order/);
});

test("the log sender shows a secret address by name", async () => {
  const lines: string[] = [];
  const log = pino({}, { write: (line) => lines.push(line) });
  const env = { MEMQL_EMAIL_TRANSPORT: "log", MEMQL_OUTBOUND_CREDENTIAL_INBOX: RECIPIENT, ...ALLOW_RECIPIENT };
  await courierFrom(env, { log }).send(onChannel({ medium: "email", address: "credential:INBOX" }));
  expect(lines.map((line) => JSON.parse(line).to)).toEqual(["credential:INBOX"]);
});
