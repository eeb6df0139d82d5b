import { hash } from "node:crypto";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createRedactor } from "../../../outbound/transports/redaction.ts";
import { courierWith, direct, onChannel, receiving } from "../../support/courier.ts";

const json = (text) => JSON.stringify(text).slice(1, -1);
const ENCODINGS = {
  raw: (text) => text,
  url: encodeURIComponent,
  "url twice": (text) => encodeURIComponent(encodeURIComponent(text)),
  "url in lower case": (text) => encodeURIComponent(text).replace(/%../g, (code) => code.toLowerCase()),
  form: (text) => String(new URLSearchParams({ a: text })).slice(2),
  json,
  "json twice": (text) => json(json(text)),
  "json in ASCII": (text) =>
    text.replace(/[^a-z\d]/gi, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  "json with slashes": (text) => json(text).replaceAll("/", "\\/"),
  html: (text) =>
    text.replaceAll("&", "&amp;").replaceAll('"', "&quot;").replaceAll("/", "&#x2F;").replaceAll("'", "&#39;"),
};

describe("the redactor", () => {
  const redact = createRedactor();
  const unit = fc.constantFrom(..."abcXYZ019 +/=&%\"'\\\n.*($é😀");
  const secrets = fc.string({ unit, minLength: 4, maxLength: 150, size: "max" }).map((text) => `Q${text}Q`);
  const runs = { seed: 7, numRuns: 25 };

  test.each(Object.keys(ENCODINGS))(
    "finds a secret written as %s, and any start of it in a text that was cut",
    async (name) => {
      const property = fc.property(secrets, (secret) => {
        const written = ENCODINGS[name](secret);
        expect(redact(`<${written}|${written}>`, [secret])).toBe("<[redacted]|[redacted]>");
        const bytes = Buffer.from(written);
        const starts = Array.from(bytes, (_, index) => redact(`<${bytes.subarray(0, index + 1)}`, [secret], true));
        expect([...new Set(starts)]).toEqual(["<[redacted]"]);
      });
      await fc.assert(property, runs);
    },
  );

  test.each(["", "a", "ab"])("finds it inside base64, after %j", (before) => {
    const masked = redact(btoa(`${before}correct horse battery`), ["correct horse battery"]);
    expect(masked).toMatch(/^.{0,3}\[redacted\].{0,3}$/);
  });

  test.each(["base64", "base64url", "hex"])("finds it in %s", (encoding) => {
    const secret = "tok???>>>~~~secret!";
    const written = Buffer.from(secret).toString(encoding);
    expect(redact(`<${written} ${encodeURIComponent(written)}>`, [secret])).toBe("<[redacted] [redacted]>");
  });

  test("masks the whole of secrets that overlap", () => {
    expect(redact("a 12345678 b", ["3456", "123456", "5678"])).toBe("a [redacted] b");
  });

  test("takes a key of many kilobytes", () => {
    const key = "MIIE+/vQIBADANBg\n".repeat(800);
    expect(redact(`(${json(key)})`, [key], true)).toMatch(/^\(\[redacted\]/);
  });

  test("takes a certificate bundle and a long answer that was cut in the middle of it", () => {
    const bundle = Array.from({ length: 400 }, (_, index) => hash("sha384", `${index}`, "base64")).join("");
    const answer = "a long answer. ".repeat(8000);
    expect(redact(answer + bundle.slice(0, 1000), [bundle], true)).toBe(`${answer}[redacted]`);
  });

  test("masks the end of a secret that repeats itself", () => {
    const secret = "abc".repeat(50);
    expect(redact(`<${secret}>`, [secret])).toBe("<[redacted]>");
  });

  test("leaves other text alone", () => {
    expect(redact("50% of \\u0041 &amp; hunt", ["hunter2", "of"])).toBe("50% of \\u0041 &amp; hunt");
  });
});

describe("a report", () => {
  const TOKEN = "tok/Zq+91=xWv-secret";

  async function echoed(script, keys = { auth: "bearer" }, credential = TOKEN) {
    const receiver = await receiving(script);
    const courier = courierWith({ webhookAllowlist: [receiver.url], credentials: { C: credential } });
    return courier.send(onChannel({ address: receiver.url, credential: "C", ...keys }));
  }

  test("holds no echoed token, not even as the external id", async () => {
    const report = await echoed({ body: { id: TOKEN } }, { auth: "bearer", externalId: "id" });
    const body = '{"id":"[redacted]"}';
    expect(report).toMatchObject({ externalId: "[redacted]", responseBody: body, excerpt: body });
  });

  test.each([
    "ada:open sesame",
    "ada-the-key:",
    { username: "ada", password: "open sesame" },
    { username: "ada-the-key", password: "" },
  ])("holds no form of the login %j", async (login) => {
    const script = ({ headers }) => ({ body: `${headers.authorization} is ${atob(headers.authorization.slice(6))}` });
    const { responseBody } = await echoed(script, { auth: "basic" }, login);
    expect(responseBody).toMatch(/^Basic \[redacted\] is (ada:)?\[redacted\]$/);
  });

  test("holds no token that was echoed in UTF-16", async () => {
    expect((await echoed({ body: Buffer.from(TOKEN, "utf16le") })).responseBody).toBe("[redacted]");
  });

  test.each([1024, 2048, 65_536, 131_072])("holds no start of a token that lies across byte %i", async (edge) => {
    const report = await echoed({ body: "-".repeat(edge - 9) + TOKEN + "-".repeat(99) });
    expect(JSON.stringify(report)).not.toContain("tok");
  });

  test("holds no start of a token from an answer that broke off", async () => {
    const report = await echoed(({ socket }) => {
      socket.end(`HTTP/1.1 401 No\r\ncontent-length: 99\r\n\r\nbad ${TOKEN.slice(0, -1)}`);
      return "manual";
    });
    expect(report.responseBody).toBe("bad [redacted]");
  });

  test("holds no signing key of a direct row, with or without its prefix", async () => {
    const key = Buffer.alloc(32, "key").toString("base64");
    const receiver = await receiving({ body: `whsec_${key} ${key}` });
    const courier = courierWith({ webhookAllowlist: [receiver.url], webhookSigningSecrets: [`whsec_${key}`] });
    expect((await courier.send(direct(receiver.url))).excerpt).toBe("[redacted] [redacted]");
  });

  test("holds no part of a long secret address that an email channel was pointed at", async () => {
    const credentials = { CHAT: `https://chat.example/${"a/".repeat(105)}?sig=querysecret-${"0".repeat(30)}` };
    const mail = { transport: "log", sender: "billing@example.com" };
    const report = await courierWith({ emailAllowlist: ["*"], mail, credentials }).send(
      onChannel({ medium: "email", address: "credential:CHAT" }),
    );
    expect(report.verdict).toMatchObject({ kind: "failed", errorClass: "policy" });
    expect(JSON.stringify(report)).not.toContain("querysecret");
  });

  test.each(["delivered", "unlisted", "unresolved", "private", "malformed"])(
    "shows a secret address by name when it is %s",
    async (fate) => {
      const receiver = await receiving(({ url, headers }) => ({
        body: `${headers.host} has no ${url}, or pathsecret`,
      }));
      const origin = `${{ private: "https", malformed: "ftp" }[fate] ?? "http"}://hostsecret.test:${receiver.port}`;
      const resolve = async (host) => {
        if (fate === "unresolved") throw new Error(`getaddrinfo ENOTFOUND ${host}`);
        return [{ address: "127.0.0.1", family: 4 }];
      };
      const webhookAllowlist = [fate === "unlisted" || fate === "malformed" ? receiver.url : origin];
      const credentials = { CHAT: `${origin}/T1/pathsecret?sig=querysecret` };
      const report = await courierWith({ webhookAllowlist, credentials }, { resolve }).send(
        onChannel({ address: "credential:CHAT" }),
      );
      expect(report.target).toBe("credential:CHAT");
      expect(JSON.stringify(report)).not.toMatch(/secret|T1/);
      expect(receiver.requests.map(({ url }) => url)).toEqual(
        fate === "delivered" ? ["/T1/pathsecret?sig=querysecret"] : [],
      );
    },
  );
});
