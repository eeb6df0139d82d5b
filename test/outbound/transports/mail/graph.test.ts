import { afterAll, describe, expect, test } from "vitest";
import { readSettings } from "../../../../outbound/settings.ts";
import { verifyMail } from "../../../../outbound/transports/mail/index.ts";
import { graphError, startGraph } from "../../../support/graph.ts";
import { ALLOW_RECIPIENT, attachment, courierFrom, email, PDF, RECIPIENT, running } from "../../../support/mail.ts";
import { makeMailTls } from "../../../support/mail-tls.ts";
import { needs } from "../../../support/programs.ts";

const openssl = needs("openssl", "Microsoft Graph");

describe.skipIf(!openssl)("Microsoft Graph", () => {
  const tls = openssl ? makeMailTls() : undefined;
  afterAll(() => tls?.remove());

  async function setUp(extra = {}) {
    const graph = await running(startGraph(tls));
    const env = { ...graph.env, ...ALLOW_RECIPIENT, ...extra };
    const courier = courierFrom(env);
    const sendMany = async (count: number) => {
      const reports = await Promise.all(
        Array.from({ length: count }, (_, id) => courier.send(email({ id: `r${id}` }))),
      );
      return new Set(reports.map(({ verdict }) => verdict.kind));
    };
    return { graph, courier, sendMany, verify: () => verifyMail(readSettings(env)) };
  }

  test("text or HTML goes to one recipient, with both headers and a stable Message-ID", async () => {
    const { graph, courier } = await setUp({ MEMQL_EMAIL_FROM_NAME: "Shop" });
    const report = await courier.send(email({ dedupeKey: "注文\r\n" }));
    await courier.send(email({ htmlBody: Buffer.from("<p>Grüße</p>") }));
    expect(report).toMatchObject({ verdict: { kind: "sent" }, responseStatus: 202, target: RECIPIENT });
    const internetMessageId = report.requestHeaders?.["Message-ID"];
    expect(graph.mails).toMatchObject([
      {
        from: { emailAddress: { address: "outbox@shop.example", name: "Shop" } },
        toRecipients: [{ emailAddress: { address: RECIPIENT } }],
        subject: "Your order",
        body: { contentType: "Text", content: "It has shipped." },
        internetMessageId,
        internetMessageHeaders: [
          { name: "X-Memql-Outbound-Id", value: "row-1" },
          { name: "X-Memql-Dedupe-Key", value: "%E6%B3%A8%E6%96%87%0D%0A" },
        ],
      },
      { body: { contentType: "HTML", content: "<p>Grüße</p>" }, internetMessageId },
    ]);
  });

  test("3 MB of attachments arrive byte for byte, and a request that Graph would refuse is not sent", async () => {
    const { graph, courier } = await setUp();
    const content = Buffer.alloc(3_000_000, PDF);
    const file = attachment("請求書.pdf", content);
    const attachments = [{ ...file, base64: file.base64.replace(/.{76}/g, "$&\r\n") }];
    await courier.send(email({ attachments }));
    const [{ name, contentBytes }] = graph.mails[0].attachments;
    expect([name, Buffer.from(contentBytes, "base64").equals(content)]).toEqual(["請求書.pdf", true]);
    const { verdict } = await courier.send(email({ attachments, body: Buffer.alloc(250_000, "a") }));
    expect([verdict, graph.api.requests.length]).toMatchObject([{ errorClass: "policy" }, 1]);
  });

  test("concurrent sends share one token", async () => {
    const { graph, courier, sendMany } = await setUp();
    expect(await sendMany(courier.mailConcurrency)).toEqual(new Set(["sent"]));
    expect([graph.signIn.requests.length, graph.seen.count]).toEqual([1, 4]);
  });

  test("a revoked token is renewed once for all", async () => {
    const { graph, sendMany } = await setUp();
    await sendMany(1);
    graph.tokens.clear();
    expect(await sendMany(4)).toEqual(new Set(["sent"]));
    expect([graph.signIn.requests.length, graph.seen.count]).toEqual([2, 5]);
  });

  test("a token near its end is renewed before Graph refuses it", async () => {
    const { graph, sendMany } = await setUp();
    graph.tokens.add("short-lived");
    graph.on.token = () => ({ body: { token_type: "Bearer", expires_in: 1, access_token: "short-lived" } });
    await expect
      .poll(() => sendMany(1).then(() => graph.signIn.requests.length), { timeout: 20_000 })
      .toBeGreaterThan(1);
  });

  test("a second 401 is final, and the echoed token stays out of the report", async () => {
    const { graph, courier } = await setUp();
    graph.on.mail = ({ headers }) => graphError(401, "InvalidAuthenticationToken", headers.authorization);
    const report = await courier.send(email());
    expect(report.verdict).toMatchObject({ kind: "failed", errorClass: "auth" });
    expect([graph.api.requests.length, graph.tokens.size]).toEqual([2, 2]);
    for (const token of graph.tokens) expect(JSON.stringify(report)).not.toContain(token);
  });

  test.each([
    [graphError(429, "ApplicationThrottled", "", { "Retry-After": "2.5" }), { kind: "retry", retryAfterMs: 2500 }],
    [graphError(503, "ServiceUnavailable"), { kind: "retry" }],
    [graphError(504, "GatewayTimeout"), { kind: "noAnswer" }],
    [graphError(403, "ErrorAccessDenied"), { errorClass: "auth", error: expect.stringContaining("Mail.Send") }],
    [graphError(404, "ErrorInvalidUser"), { error: expect.stringContaining("MEMQL_EMAIL_SENDER") }],
    [graphError(400, "ErrorInvalidRecipients"), { errorClass: "rejected" }],
    ["reset", { kind: "noAnswer" }],
  ] as const)("the answer %j costs one request", async (reply, verdict) => {
    const { graph, courier } = await setUp();
    graph.on.mail = () => reply;
    expect((await courier.send(email({ atMostOnce: true }))).verdict).toMatchObject(verdict);
    expect(graph.api.requests).toHaveLength(1);
  });

  test("silence is a lost answer", async () => {
    const { graph, courier, sendMany } = await setUp();
    await sendMany(1);
    graph.on.mail = () => "hang";
    expect((await courier.send(email({ timeoutMs: 1500 }))).verdict.kind).toBe("noAnswer");
  });

  test.each([503, "reset", "hang", { body: "<html>" }, { body: {} }] as const)(
    "%j from the sign-in service is a retry, never a doubt",
    async (reply) => {
      const { graph, courier, sendMany } = await setUp();
      graph.on.token = () => reply;
      expect((await courier.send(email({ atMostOnce: true, timeoutMs: 1000 }))).verdict.kind).toBe("retry");
      expect(graph.api.requests).toEqual([]);
      graph.on.token = undefined;
      await expect.poll(() => sendMany(1), { timeout: 20_000 }).toEqual(new Set(["sent"]));
    },
  );

  test("a wrong secret fails as auth, and is not repeated", async () => {
    const { courier, verify } = await setUp({ MEMQL_EMAIL_AZURE_CLIENT_SECRET: "mistyped~secret" });
    const { verdict } = await courier.send(email());
    expect(verdict).toMatchObject({ errorClass: "auth", error: expect.stringMatching(/AADSTS7000215.*CLIENT_SECRET/) });
    expect(await verify()).toBe(verdict.error);
    expect(verdict.error).not.toContain("mistyped");
  });

  test("an untrusted certificate never sees the secret", async () => {
    const { graph, courier } = await setUp({ MEMQL_EMAIL_CA_FILE: "" });
    expect((await courier.send(email())).verdict.kind).toBe("retry");
    expect(graph.signIn.requests).toEqual([]);
  });

  test("a claim that ran out sends nothing, and neither does verifyMail", async () => {
    const { graph, courier, verify } = await setUp();
    expect((await courier.send(email(), () => false)).verdict.kind).toBe("unstarted");
    expect(await verify()).toBeUndefined();
    expect([graph.signIn.requests.length, graph.api.requests.length]).toEqual([2, 0]);
  });
});
