import { readFileSync } from "node:fs";
import { simpleParser } from "mailparser";
import { afterAll, describe, expect, test } from "vitest";
import { graphError, startGraph } from "../support/graph.ts";
import { ALLOW_RECIPIENT, attachment, PDF, RECIPIENT, running } from "../support/mail.ts";
import { makeMailTls } from "../support/mail-tls.ts";
import { outboxOn, reached } from "../support/outbox.ts";
import { needs } from "../support/programs.ts";
import { startSmtp } from "../support/smtp.ts";
import { stores } from "../support/stores.ts";

const manual = readFileSync(new URL("../../docs/email.md", import.meta.url), "utf8");

/** The manual's example, and a channel beside it. */
const pack = `${/```memql\n(.*?)```/s.exec(manual)?.[1]}
channel notices {
  medium: "email"
  address: "${RECIPIENT}"
}

logic mailNotice {
  args { key string! }
  return enqueueOutbound(channel: "notices", idempotencyKey: args.key, subject: "Notice", body: "Served once.")
}
`;

const invoice = { number: "請求書-Счёт-7", to: RECIPIENT, pdf: PDF.toString("base64") };
const openssl = needs("openssl", "email through Microsoft Graph");
const tls = openssl ? makeMailTls() : undefined;
afterAll(() => tls?.remove());

describe.each(stores)("$name", (store) => {
  async function through<Server extends { env: object; close(): Promise<void> }>(starting: Promise<Server>, env = {}) {
    const server = await running(starting);
    const outbox = await outboxOn(store, { pack, env: { ...server.env, ...ALLOW_RECIPIENT, ...env } });
    await outbox.start();
    return { server, outbox };
  }

  describe("SMTP", () => {
    test("an invoice arrives with its PDF, once", async () => {
      const { server, outbox } = await through(startSmtp({ login: { username: "outbox", password: "smtp-pass" } }));
      const { id } = await outbox.call("mailInvoice", invoice);
      expect(await reached(outbox, id, "sent")).toMatchObject({
        attempts: 1,
        attemptLog: [{ target: RECIPIENT, responseStatus: 250 }],
      });
      await outbox.call("mailInvoice", invoice);
      await outbox.drain();
      expect(server.mails).toMatchObject([{ to: [RECIPIENT] }]);
      const { subject, text, html, attachments } = await simpleParser(server.mails[0].raw);
      expect([subject, text, html]).toEqual([
        `Invoice ${invoice.number}`,
        "Your invoice is attached.",
        "<p>Your invoice is attached.</p>",
      ]);
      expect(attachments.map(({ filename, content }) => [filename, content.equals(PDF)])).toEqual([
        [`${invoice.number}.pdf`, true],
      ]);
    });

    test("the largest attachments pass the store, and larger ones are refused at the call", async () => {
      const { server, outbox } = await through(startSmtp());
      const sized = (bytes: number) => ({ ...invoice, pdf: attachment("", Buffer.alloc(bytes, PDF)).base64 });
      await expect(outbox.call("mailInvoice", sized(3_000_001))).rejects.toThrow("over the limit");
      await reached(outbox, (await outbox.call("mailInvoice", sized(3_000_000))).id, "sent");
      const [{ content }] = (await simpleParser(server.mails[0].raw)).attachments;
      expect(content.equals(Buffer.alloc(3_000_000, PDF))).toBe(true);
    });

    test("a recipient that is refused, here or by the server, holds up no other", async () => {
      const { server, outbox } = await through(startSmtp());
      const mail = async (number: string, to = RECIPIENT) =>
        (await outbox.call("mailInvoice", { ...invoice, number, to })).id;
      expect(await reached(outbox, await mail("1", "eve@other.example"), "failed")).toMatchObject({
        errorClass: "policy",
      });
      server.on.recipient = () => "550 no such user";
      expect(await reached(outbox, await mail("2"), "failed")).toMatchObject({ errorClass: "rejected", attempts: 1 });
      server.on.recipient = undefined;
      await reached(outbox, await mail("3"), "sent");
      expect(server.seen.count).toBe(1);
    });

    test("a channel's email does not wait for the end of a mailing", async () => {
      const { server, outbox } = await through(startSmtp());
      const mailing = Array.from({ length: 600 }, (_, index) => ({ ...invoice, number: String(index), pdf: "YQ==" }));
      let noticed: Promise<unknown> | undefined;
      // The server holds its answers while the notice commits, so its place does not depend on the machine's speed.
      server.on.message = async () => {
        if (server.seen.count >= 200) noticed ??= outbox.call("mailNotice", { key: "n-1" });
        await noticed;
      };
      await outbox.callMany("mailInvoice", mailing);
      await outbox.drain();
      expect(server.mails).toHaveLength(601);
      expect(server.mails.findIndex(({ raw }) => raw.includes("Served once"))).toBeLessThan(400);
    });

    describe("silence after the final dot", () => {
      async function silentOnce() {
        const { server, outbox } = await through(startSmtp(), { MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS: 2 });
        server.on.message = () => (server.seen.count === 1 ? "silence" : undefined);
        return { server, outbox };
      }

      test("a direct row goes again with the same Message-ID", async () => {
        const { server, outbox } = await silentOnce();
        await reached(outbox, (await outbox.call("mailInvoice", invoice)).id, "sent");
        const ids = await Promise.all(server.mails.map(async ({ raw }) => (await simpleParser(raw)).messageId));
        expect(ids).toEqual([expect.stringMatching(/@shop\.example>$/), ids[0]]);
      });

      test("an at-most-once row is in doubt, and goes again only when an operator says so", async () => {
        const { server, outbox } = await silentOnce();
        const { id } = await outbox.call("mailNotice", { key: "n-1" });
        expect(await reached(outbox, id, "inDoubt")).toMatchObject({ errorClass: "noResponse" });
        expect(await outbox.call("mailNotice", { key: "n-1" })).toEqual({ id, status: "inDoubt" });
        await outbox.drain();
        expect(server.seen.count).toBe(1);
        await outbox.call("resolveOutbound", { requestId: id, outcome: "notSent" });
        await reached(outbox, id, "sent");
        expect(server.seen.count).toBe(2);
      });
    });
  });

  describe.skipIf(!openssl)("Microsoft Graph", () => {
    test("invoices arrive with their PDFs, on one token and four at a time", async () => {
      const { server, outbox } = await through(startGraph(tls));
      const numbers = Array.from({ length: 20 }, (_, index) => `${invoice.number}-${index}`);
      server.on.mail = () => server.api.waitFor(4).then(() => undefined);
      await outbox.callMany(
        "mailInvoice",
        numbers.map((number) => ({ ...invoice, number })),
      );
      await outbox.drain();
      const files = server.mails.flatMap(({ attachments }) => attachments);
      expect(files.map(({ name }) => name).sort()).toEqual(numbers.map((number) => `${number}.pdf`).sort());
      expect(files.every(({ contentBytes }) => contentBytes === invoice.pdf)).toBe(true);
      expect([server.signIn.requests.length, server.seen.mostAtOnce]).toEqual([1, 4]);
    });

    test("a throttled row waits as long as Graph asks", async () => {
      const { server, outbox } = await through(startGraph(tls));
      const throttled = graphError(429, "ApplicationThrottled", "", { "Retry-After": "0.4" });
      server.on.mail = () => (server.api.requests.length === 1 ? throttled : undefined);
      await reached(outbox, (await outbox.call("mailInvoice", invoice)).id, "sent");
      const [first, second] = server.api.requests;
      expect(second.at - first.at).toBeGreaterThanOrEqual(400);
    });

    test("an at-most-once row whose answer is lost is in doubt", async () => {
      const { server, outbox } = await through(startGraph(tls));
      server.on.mail = () => "reset";
      await reached(outbox, (await outbox.call("mailNotice", { key: "n-1" })).id, "inDoubt");
      await outbox.drain();
      expect(server.api.requests).toHaveLength(1);
    });
  });
});
