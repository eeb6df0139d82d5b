import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { courierWith, direct, receiving } from "../../../support/courier.ts";
import { inTurn } from "../../../support/receiver.ts";

async function setUp(script?, overrides = {}) {
  const receiver = await receiving(script);
  const courier = courierWith({ webhookAllowlist: [receiver.url], ...overrides });
  const send = (fields = {}, mayWrite?) => courier.send(direct(`${receiver.url}/hooks?x=1`, fields), mayWrite);
  return { receiver, courier, send };
}

describe("the request", () => {
  test("is a JSON POST that names the row", async () => {
    const { receiver, send } = await setUp({ status: 201, body: "thanks" });
    const report = await send({ dedupeKey: "order 7" });
    expect(report).toEqual({
      verdict: { kind: "sent" },
      unreachable: false,
      target: `${receiver.url}/hooks?x=1`,
      responseStatus: 201,
      excerpt: "thanks",
      requestHeaders: {
        "Content-Type": "application/json",
        "User-Agent": "memql-outbound",
        "X-Memql-Outbound-Id": "row-1",
        "X-Memql-Dedupe-Key": "order 7",
      },
    });
    expect(receiver.requests).toMatchObject([
      {
        method: "POST",
        url: "/hooks?x=1",
        headers: {
          "content-type": "application/json",
          "x-memql-outbound-id": "row-1",
          "x-memql-dedupe-key": "order 7",
        },
      },
    ]);
  });

  test.each([
    ["注文 7", "%E6%B3%A8%E6%96%87 7"],
    ["a\r\nX-Extra: 1", "a%0D%0AX-Extra: 1"],
    [" a\ud800 ", "%20a%EF%BF%BD%20"],
  ])("encodes the key %j", async (key, encoded) => {
    const { receiver, send } = await setUp();
    await send({ id: key, dedupeKey: key });
    const { headers } = receiver.requests[0];
    expect(headers).toMatchObject({ "x-memql-outbound-id": encoded, "x-memql-dedupe-key": encoded });
    expect(headers["x-extra"]).toBeUndefined();
  });

  test("carries the body's own bytes, signed with every key", async () => {
    const keys = [0, 1].map(() => `whsec_${randomBytes(32).toString("base64")}`);
    const { receiver, send } = await setUp(200, { webhookSigningSecrets: keys });
    const body = Buffer.from('\uFEFF{ "n" :9223372036854775807,\t"f": 1.0, "z": "\0é" }\r\n');
    const report = await send({ id: "order.7", body });
    const [request] = receiver.requests;
    expect(request.body).toEqual(body);
    const { "webhook-id": id, "webhook-timestamp": time, "webhook-signature": signature } = request.headers;
    const expected = keys.map((key) => new Webhook(key).sign(id, new Date(Number(time) * 1000), body));
    expect(signature).toBe(expected.join(" "));
    expect(id).not.toContain(".");
    expect(report.requestHeaders["webhook-signature"]).toBe("[redacted]");
  });

  test("may have an empty body", async () => {
    const { receiver, send } = await setUp();
    expect((await send({ body: Buffer.alloc(0) })).verdict.kind).toBe("sent");
    expect(receiver.requests[0].headers["content-length"]).toBe("0");
  });

  test("is not written when the claim has lapsed", async () => {
    const { receiver, send } = await setUp();
    await send();
    const [socket] = receiver.sockets;
    const before = socket.bytesRead;
    const closed = new Promise((resolve) => socket.on("close", resolve));
    expect((await send({}, () => false)).verdict).toEqual({ kind: "unstarted" });
    await closed;
    expect(socket.bytesRead).toBe(before);
    expect((await send()).verdict.kind).toBe("sent");
  });
});

describe("the answer", () => {
  test.each([
    [204, { kind: "sent" }, false],
    [400, { kind: "failed", errorClass: "rejected" }, false],
    [401, { kind: "failed", errorClass: "auth" }, false],
    [403, { kind: "failed", errorClass: "auth" }, false],
    [408, { kind: "retry" }, false],
    [421, { kind: "failed", errorClass: "rejected" }, false],
    [429, { kind: "retry" }, false],
    [500, { kind: "retry" }, false],
    [502, { kind: "noAnswer" }, true],
    [503, { kind: "retry" }, true],
    [504, { kind: "noAnswer" }, true],
  ])("%i gives %j after one request", async (status, verdict, unreachable) => {
    const { receiver, send } = await setUp(status);
    expect(await send()).toMatchObject({ verdict, unreachable, responseStatus: status });
    expect(receiver.requests).toHaveLength(1);
  });

  test.each([302, 307])("%i is not followed", async (status) => {
    const second = await receiving();
    const first = await receiving({ status, headers: { location: second.url } });
    const report = await courierWith({ webhookAllowlist: [first.url, second.url] }).send(direct(first.url));
    expect(report.verdict).toMatchObject({ errorClass: "rejected", error: expect.stringContaining("redirects") });
    expect(second.connections).toBe(0);
  });

  test("passes on Retry-After", async () => {
    const { send } = await setUp({ status: 429, headers: { "retry-after": ["120", "120"] } });
    expect((await send()).verdict).toMatchObject({ kind: "retry", retryAfterMs: 120_000 });
  });

  test("with NUL and broken UTF-8 becomes text that can be stored", async () => {
    const { send } = await setUp({ body: Buffer.from([0x61, 0, 0xff, 0xed, 0xa0, 0x62]) });
    expect(await send()).toMatchObject({ verdict: { kind: "sent" }, excerpt: "a\uFFFD\uFFFD\uFFFDb" });
  });

  test("is cut between characters", async () => {
    const { send } = await setUp({ body: `${"a".repeat(1022)}😀${"b".repeat(5000)}` });
    expect((await send()).excerpt).toBe("a".repeat(1022));
  });

  test("that never ends is dropped, and its status stands", async () => {
    const { receiver, send } = await setUp((_, response) => {
      const pour = () => response.write(Buffer.alloc(65_536, "x"));
      response.on("drain", pour);
      pour();
      return "manual";
    });
    expect(await send()).toMatchObject({ verdict: { kind: "sent" }, excerpt: "x".repeat(1024) });
    await expect.poll(() => receiver.sockets.size).toBe(0);
  });

  test("that drips is left at the deadline, and its status stands", async () => {
    const { send } = await setUp((_, response) => {
      response.write("x");
      const timer = setInterval(() => response.write("x"), 20);
      response.on("close", () => clearInterval(timer));
      return "manual";
    });
    expect(await send({ timeoutMs: 1500 })).toMatchObject({ verdict: { kind: "sent" }, responseStatus: 200 });
  });

  test("that breaks off keeps its status", async () => {
    const { send } = await setUp(({ socket }) => {
      socket.end("HTTP/1.1 422 No\r\ncontent-length: 99\r\n\r\nbad");
      return "manual";
    });
    expect(await send()).toMatchObject({ verdict: { errorClass: "rejected" }, excerpt: "bad" });
  });

  test("of 102 again and again does not move the deadline", async () => {
    const { send } = await setUp((_, response) => {
      const timer = setInterval(() => response.writeProcessing(), 20);
      response.on("close", () => clearInterval(timer));
      return "manual";
    });
    expect((await send({ timeoutMs: 1500 })).verdict).toEqual({
      kind: "noAnswer",
      error: "no answer came within 1.5 s",
    });
  });

  test("that is not HTTP counts as lost", async () => {
    const { send } = await setUp(({ socket }) => {
      socket.end("\x1b[2J\0nonsense\r\n");
      return "manual";
    });
    expect((await send()).verdict).toEqual({ kind: "noAnswer", error: expect.stringMatching(/^[ -~]+$/) });
  });
});

describe("connections", () => {
  test("a refused one is a retry, and a dropped one a lost answer", async () => {
    const { receiver, send } = await setUp("reset");
    expect(await send()).toMatchObject({ verdict: { kind: "noAnswer" }, unreachable: true });
    expect(receiver.requests).toHaveLength(1);
    await receiver.close();
    const verdict = { kind: "retry", error: expect.stringContaining("ECONNREFUSED") };
    expect(await send()).toMatchObject({ verdict, unreachable: true });
  });

  test("one that passes its deadline is reset, so that the kernel sends no more of it", async () => {
    const { receiver, send } = await setUp("hang");
    const sending = send({ timeoutMs: 1500 });
    const [{ socket }] = await receiver.waitFor(1);
    const [error] = await once(socket, "error");
    expect(error.code).toBe("ECONNRESET");
    expect((await sending).verdict.kind).toBe("noAnswer");
  });

  test("are reused, and opened again when the receiver closes them", async () => {
    const { receiver, send } = await setUp(inTurn(200, 200, { headers: { connection: "close" } }, 200));
    for (let round = 0; round < 5; round++) expect((await send()).verdict.kind).toBe("sent");
    expect(receiver.connections).toBe(2);
  });

  test("the idle ones are bounded over all destinations, and closed with the courier", async () => {
    const receivers = await Promise.all(
      Array.from({ length: 12 }, () => receiving({ headers: { "keep-alive": "timeout=99" } })),
    );
    const courier = courierWith({ webhookAllowlist: receivers.map(({ url }) => url), concurrency: 3 });
    const open = () => receivers.map(({ sockets }) => sockets.size).join("");
    for (const { url } of receivers) await courier.send(direct(url));
    await expect.poll(open, { timeout: 3000 }).toBe("000000000111");
    await courier.close();
    await expect.poll(open, { timeout: 3000 }).toBe("000000000000");
  });

  test("each of many concurrent rows gets its own answer", async () => {
    const { send } = await setUp(({ headers }) => ({ body: headers["x-memql-outbound-id"] }));
    const lanes = Array.from({ length: 20 }, async (_, lane) => {
      for (let round = 0; round < 20; round++) {
        const id = `${lane}-${round}`;
        expect((await send({ id })).excerpt).toBe(id);
      }
    });
    await Promise.all(lanes);
  });
});
