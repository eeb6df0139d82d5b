import { createHmac, generateKeyPairSync, verify } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { courierWith, direct, onChannel, receiving } from "../../../support/courier.ts";
import { folderWith } from "../../../support/stores.ts";
import { isSignedWith, newSigningKey } from "../../../support/tax-authority.ts";

async function setUp(script?, overrides = {}) {
  const receiver = await receiving(script);
  const courier = courierWith({ webhookAllowlist: [receiver.url], ...overrides });
  const message = (keys = {}, fields = {}) => onChannel({ address: receiver.url, ...keys }, fields);
  return { receiver, courier, message, send: (keys?, fields?) => courier.send(message(keys, fields)) };
}

describe("the request", () => {
  test("follows the declaration", async () => {
    const { receiver, send } = await setUp();
    const headers = { "Accept-Version": "V2", "user-agent": "shop" };
    const keys = { method: "PUT", path: "/v2/{idempotencyKey}?m=1", contentType: "text/xml", headers };
    await send({ ...keys, address: `${receiver.url}/api/?t=a` }, { idempotencyKey: "2026/é?#" });
    expect(receiver.requests).toMatchObject([
      {
        method: "PUT",
        url: "/api/v2/2026%2F%C3%A9%3F%23?t=a&m=1",
        headers: {
          "content-type": "text/xml",
          "accept-version": "V2",
          "user-agent": "shop",
          "idempotency-key": "2026/%C3%A9?#",
        },
      },
    ]);
  });

  test.each([".", "..", "../admin", "..\\admin"])(
    "is not made when the key %j would climb the path",
    async (idempotencyKey) => {
      const { receiver, send } = await setUp();
      expect((await send({ path: "/v2/{idempotencyKey}" }, { idempotencyKey })).verdict.kind).toBe("failed");
      expect(receiver.connections).toBe(0);
    },
  );

  test("has a connection of its own at most once, and shares one at least once", async () => {
    const { receiver, send } = await setUp();
    for (let round = 0; round < 3; round++) await send({ delivery: "atLeastOnce" });
    expect(receiver.connections).toBe(1);
    for (let round = 0; round < 3; round++) await send();
    expect(receiver.connections).toBe(4);
    await expect.poll(() => receiver.sockets.size).toBeLessThanOrEqual(1);
  });

  test.each([
    [{ auth: "bearer" }, "tok-123456", "authorization", "Bearer tok-123456"],
    [{ auth: "bearer" }, "Bearer tok-123456", "authorization", "Bearer tok-123456"],
    [{ auth: "bearer" }, { value: "tok-123456" }, "authorization", "Bearer tok-123456"],
    [{ auth: "basic" }, "Aladdin:open sesame", "authorization", "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="],
    [
      { auth: "basic" },
      { username: "Aladdin", password: "open sesame" },
      "authorization",
      "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==",
    ],
    [{ auth: "header", authHeader: "X-Api-Key" }, "tok-123456", "x-api-key", "tok-123456"],
  ])("with %j carries the credential %j, which the report masks", async (keys, TAX, header, value) => {
    const { receiver, send } = await setUp(200, { credentials: { TAX } });
    const { requestHeaders } = await send({ ...keys, credential: "TAX" });
    expect(receiver.requests[0].headers[header]).toBe(value);
    expect(requestHeaders[keys.authHeader ?? "Authorization"]).toBe("[redacted]");
  });
});

describe("signing", () => {
  test("Standard Webhooks keys rotate in a file, with no restart", async () => {
    const credentialsDir = folderWith();
    const { receiver, send } = await setUp(200, { credentialsDir });
    const keys = [newSigningKey(), newSigningKey()];
    for (const text of [keys[0], `\uFEFF${keys[1]},\r\n\r\n ${keys[0]}\r\n`, keys[1]]) {
      writeFileSync(join(credentialsDir, "KEYS"), text);
      await send({ signing: "standardWebhooks", signingCredential: "KEYS" });
    }
    expect(receiver.requests.map((request) => keys.map((key) => isSignedWith(key, request)))).toEqual([
      [true, false],
      [true, true],
      [false, true],
    ]);
  });

  test.each([32, 64])("an Ed25519 key of %i bytes gives a v1a signature", async (length) => {
    const { privateKey, publicKey } = generateKeyPairSync("ed25519");
    const { d, x } = privateKey.export({ format: "jwk" });
    const bytes = Buffer.concat([Buffer.from(d, "base64url"), Buffer.from(x, "base64url")], length);
    const { receiver, send } = await setUp(200, { credentials: { KEY: `whsk_${bytes.toString("base64")}` } });
    await send({ signing: "standardWebhooks", signingCredential: "KEY" });
    const [{ headers, body }] = receiver.requests;
    const [version, signature] = headers["webhook-signature"].split(",");
    const signed = Buffer.from(`row-1.${headers["webhook-timestamp"]}.${body}`);
    expect(version).toBe("v1a");
    expect(verify(null, signed, publicKey, Buffer.from(signature, "base64"))).toBe(true);
  });

  test("hmacSha256 is the body's digest in hex", async () => {
    const { receiver, send } = await setUp(200, { credentials: { KEY: "plain secret" } });
    await send({ signing: "hmacSha256", signatureHeader: "X-Signature", signingCredential: "KEY" });
    const [{ headers, body }] = receiver.requests;
    expect(headers["x-signature"]).toBe(createHmac("sha256", "plain secret").update(body).digest("hex"));
  });

  test.each(["utf16le", "latin1"])("a key file saved as %s is refused, not misread", async (encoding) => {
    const credentialsDir = folderWith();
    writeFileSync(join(credentialsDir, "KEY"), "clé secrète", encoding);
    const { receiver, send } = await setUp(200, { credentialsDir });
    const { verdict } = await send({ signing: "hmacSha256", signatureHeader: "X-Signature", signingCredential: "KEY" });
    expect(verdict).toMatchObject({ errorClass: "config", error: expect.stringContaining("not UTF-8") });
    expect(receiver.connections).toBe(0);
  });

  test("the keys for direct rows never sign for a channel", async () => {
    const { receiver, send } = await setUp(200, { webhookSigningSecrets: [newSigningKey()] });
    await send();
    expect(receiver.requests[0].headers["webhook-signature"]).toBeUndefined();
  });
});

describe("the answer", () => {
  test.each([
    [{ acceptStatuses: [409] }, 409, "sent"],
    [{}, 409, "failed"],
    [{}, 500, "retry"],
    [{}, 520, "noAnswer"],
    [{ doubtStatuses: [500] }, 500, "noAnswer"],
    [{ doubtStatuses: [] }, 504, "retry"],
    [{}, "reset", "noAnswer"],
  ])("with %j, %s gives %s after one request", async (keys, reply, kind) => {
    const { receiver, send } = await setUp(reply);
    expect((await send(keys)).verdict.kind).toBe(kind);
    expect(receiver.requests).toHaveLength(1);
  });

  test.each([
    ['{"data":{"id":"A-1"}}', "data.id", "A-1"],
    ['\uFEFF{"n":"1\\"2","data":{"id":9223372036854775807}}', "data.id", "9223372036854775807"],
    ['[{"id":1.50}]', "0.id", "1.50"],
    [`{"pdf":"${"x\\n".repeat(300_000)}","id":12}`, "id", "12"],
    ['{"data":{}}', "data.constructor", undefined],
    ['{"id":{"a":1}}', "id", undefined],
    ["<id>1</id>", "id", undefined],
  ])("gives its external id (%#)", async (body, externalId, expected) => {
    const { send } = await setUp({ body });
    const report = await send({ externalId });
    expect([report.verdict.kind, report.externalId]).toEqual(["sent", expected]);
  });

  test("is stored up to 64 KB", async () => {
    const { send } = await setUp({ status: 422, body: "é".repeat(50_000) });
    expect(await send()).toMatchObject({ responseBody: "é".repeat(32_768), excerpt: "é".repeat(512) });
  });
});

describe("connections and credentials", () => {
  test("a connection brings its own address and credentials", async () => {
    const [sandbox, live] = [await receiving(), await receiving()];
    const credentials = { SANDBOX: "sandbox-token", LIVE: "live-token" };
    const courier = courierWith({ webhookAllowlist: [sandbox.url, live.url], credentials });
    const keys = { address: sandbox.url, auth: "bearer", credential: "SANDBOX" };
    await courier.send(onChannel(keys, { connection: { address: live.url, credential: "LIVE" } }));
    const { verdict } = await courier.send(onChannel(keys, { connection: { address: live.url } }));
    expect(verdict).toMatchObject({
      errorClass: "config",
      error: expect.stringContaining("connection acme names no credential"),
    });
    expect(live.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer live-token"]);
    expect(sandbox.connections).toBe(0);
  });

  test.each([
    [{ address: undefined }, {}, "has no address"],
    [{ address: "credential:C" }, {}, "set MEMQL_OUTBOUND_CREDENTIAL_C"],
    [{ auth: "bearer", credential: "C" }, {}, "set MEMQL_OUTBOUND_CREDENTIAL_C"],
    [{ auth: "bearer", credential: "C" }, { C: "hunter2\nhunter3" }, "one line"],
    [{ auth: "bearer", credential: "C" }, { C: '{"value": hunter2}' }, "not valid JSON"],
    [{ auth: "bearer", credential: "C" }, { C: { token: "hunter2" } }, '"value"'],
    [{ auth: "bearer", credential: "C" }, { C: { value: "hunter2", origins: "https://a.example" } }, "must be a list"],
    [{ auth: "bearer", credential: "C" }, { C: '// ours\n{"value": "hunter2"}' }, "text above its JSON"],
    [{ auth: "basic", credential: "C" }, { C: "hunter2" }, "user:password"],
    [{ auth: "oauth2", credential: "C" }, { C: "hunter2" }, '"tokenUrl"'],
    [{ signing: "standardWebhooks" }, {}, "names no signingCredential"],
    [{ signing: "standardWebhooks", signingCredential: "C" }, { C: "hunter2" }, "key 1 of credential C is not whsec_"],
  ])("%j with %j fails as config, with no request", async (keys, credentials, cause) => {
    const { receiver, send } = await setUp(200, { credentials });
    const report = await send(keys);
    expect(report.verdict).toEqual({ kind: "failed", errorClass: "config", error: expect.stringContaining(cause) });
    expect(JSON.stringify(report)).not.toContain("hunter");
    expect(receiver.connections).toBe(0);
  });

  test("a credential goes only to its origins", async () => {
    const [own, other] = [await receiving(), await receiving()];
    const credentials = { C: { value: "tok-123456", origins: [`${own.url.toUpperCase()}/`] } };
    const courier = courierWith({ webhookAllowlist: [own.url, other.url], credentials });
    const sendTo = (address) =>
      courier.send(onChannel({ auth: "bearer" }, { connection: { address, credential: "C" } }));
    expect((await sendTo(own.url)).verdict.kind).toBe("sent");
    expect((await sendTo(other.url)).verdict).toMatchObject({ errorClass: "policy" });
    expect(other.connections).toBe(0);
  });

  test("an agent needs no allowlist, but its credentials need origins", async () => {
    const receiver = await receiving();
    const credentials = { BARE: "tok-123456", BOUND: { value: "tok-123456", origins: [receiver.url] } };
    const agent = courierWith({ credentials }, { agent: true });
    const sendWith = (credential) =>
      agent.send(onChannel({ auth: "bearer" }, { connection: { address: receiver.url, credential } }));
    expect((await sendWith("BARE")).verdict).toMatchObject({
      errorClass: "config",
      error: expect.stringContaining("origins"),
    });
    expect(receiver.connections).toBe(0);
    expect((await sendWith("BOUND")).verdict.kind).toBe("sent");
    expect(agent.media).toEqual(["webhook", "sftp"]);
  });

  test("a direct row cannot name a secret address", async () => {
    const receiver = await receiving();
    const courier = courierWith({ webhookAllowlist: [receiver.url], credentials: { CHAT: receiver.url } });
    expect((await courier.send(direct("credential:CHAT"))).verdict).toMatchObject({ errorClass: "policy" });
    expect(receiver.connections).toBe(0);
  });

  test("the names come from the environment and the folder", () => {
    const credentialsDir = folderWith();
    for (const name of ["B", "A", ".hidden"]) writeFileSync(join(credentialsDir, name), "x");
    expect(courierWith({ credentialsDir, credentials: { C: "x", A: "x" } }).credentialNames()).toEqual(["A", "B", "C"]);
  });
});

describe("the status query", () => {
  const QUERY = {
    statusPath: "/status/{idempotencyKey}",
    statusSent: { "data.state": ["accepted", "cleared"], ok: [true] },
    externalId: "data.id",
  };

  async function ask(reply, keys = {}) {
    const { receiver, courier, message } = await setUp(reply, { credentials: { C: "tok-123456" } });
    const doubted = message({ ...QUERY, auth: "bearer", credential: "C", ...keys }, { idempotencyKey: "a/b" });
    return { receiver, finding: await courier.ask(doubted, courier.addressHash(doubted.addressing)) };
  }

  test("is an authenticated GET, and a match settles the row with its external id", async () => {
    const { receiver, finding } = await ask({ body: { ok: true, data: { state: "cleared", id: 7 } } });
    expect(finding).toMatchObject({ state: "sent", externalId: "7", responseStatus: 200 });
    expect(receiver.requests).toMatchObject([
      { method: "GET", url: "/status/a%2Fb", headers: { authorization: "Bearer tok-123456" }, body: Buffer.alloc(0) },
    ]);
  });

  test.each([
    [{ body: { ok: true, data: { state: "processing" } } }, {}, "unknown"],
    [{ body: { ok: false, data: { state: "accepted" } } }, {}, "unknown"],
    [{ status: 500, body: { ok: true, data: { state: "accepted" } } }, {}, "unknown"],
    [{ body: "<html>" }, {}, "unknown"],
    ["reset", {}, "unknown"],
    [404, {}, "unknown"],
    [404, { notFoundStatuses: [404] }, "notSent"],
    [200, { statusSent: {} }, "sent"],
    [200, { statusPath: undefined, statusSent: undefined }, "unanswerable"],
  ])("%j with %j finds %s", async (reply, keys, state) => {
    expect((await ask(reply, keys)).finding.state).toBe(state);
  });

  test("is not made at an address that has changed", async () => {
    const { receiver, courier, message } = await setUp(404);
    const at = (path) =>
      message({ ...QUERY, notFoundStatuses: [404] }, { connection: { address: receiver.url + path } });
    const finding = await courier.ask(at("/live"), courier.addressHash(at("/sandbox").addressing));
    expect(finding.state).toBe("unanswerable");
    expect(receiver.connections).toBe(0);
  });
});
