import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { makeCertificates } from "../../../support/certificates.ts";
import { courierWith, direct, onChannel, receiving } from "../../../support/courier.ts";
import { needs } from "../../../support/programs.ts";
import { folderWith } from "../../../support/stores.ts";

describe.skipIf(!needs("openssl", "webhooks over TLS"))("TLS", () => {
  let made;
  beforeAll(() => {
    made = makeCertificates();
  });

  async function setUp(TLS, { mutual = false, host = "127.0.0.1", script = 200 } = {}) {
    const receiver = await receiving(script, { tls: { ...made.server, ca: made.ca, requestCert: mutual } });
    const address = `https://${host}:${receiver.port}`;
    const resolve = async () => [{ address: "127.0.0.1", family: 4 }];
    const courier = courierWith(
      { webhookAllowlist: [address], privateHosts: [host], credentials: { TLS } },
      { resolve },
    );
    const send = (keys?, fields?) => courier.send(onChannel({ address, tlsCredential: "TLS", ...keys }, fields));
    return { receiver, courier, address, send };
  }

  test("a private CA is trusted only by the channel that names it", async () => {
    const { receiver, courier, address, send } = await setUp(made.ca, { host: "localhost" });
    expect((await send({ delivery: "atLeastOnce" })).verdict.kind).toBe("sent");
    expect(receiver.requests[0].socket.servername).toBe("localhost");
    const { verdict } = await courier.send(direct(address));
    expect(verdict).toEqual({ kind: "retry", error: expect.stringContaining("if its CA is private") });
    expect(receiver.requests).toHaveLength(1);
  });

  test("a certificate for another name is refused each time, as an ordinary retry", async () => {
    const { receiver, send } = await setUp(made.ca, { host: "other.test" });
    const refused = { kind: "retry", error: expect.stringContaining("altnames") };
    expect([(await send()).verdict, (await send()).verdict]).toEqual([refused, refused]);
    expect(receiver.requests).toHaveLength(0);
  });

  test.each(["client", "clientPfx"])("a client certificate is presented (%s)", async (form) => {
    const script = ({ socket }) => ({ body: socket.getPeerCertificate().subject.CN });
    const { send } = await setUp({ ...made[form], ca: made.ca }, { mutual: true, script });
    expect(await send()).toMatchObject({ verdict: { kind: "sent" }, responseBody: "client" });
  });

  test("a receiver's alert that it wants a client certificate is an ordinary retry, though it comes late", async () => {
    const pem = join(folderWith(), "server.pem");
    writeFileSync(pem, made.server.cert + made.server.key);
    const server = spawn("openssl", [..."s_server -accept 127.0.0.1:0 -tls1_3 -www -Verify 1 -cert".split(" "), pem]);
    onTestFinished(() => void server.kill());
    let address;
    for await (const line of createInterface(server.stdout)) {
      address = line.replace("ACCEPT ", "https://");
      if (address !== line) break;
    }
    const courier = courierWith({
      webhookAllowlist: [address],
      privateHosts: ["127.0.0.1"],
      credentials: { CA: made.ca },
    });
    const { verdict } = await courier.send(onChannel({ address, tlsCredential: "CA" }));
    expect(verdict).toEqual({ kind: "retry", error: expect.stringContaining("check the tlsCredential") });
  });

  test("a certificate is checked whatever NODE_TLS_REJECT_UNAUTHORIZED says", async () => {
    const { receiver, courier, address } = await setUp(made.ca);
    vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
    onTestFinished(() => void vi.unstubAllEnvs());
    expect((await courier.send(direct(address))).verdict.kind).toBe("retry");
    expect(receiver.requests).toHaveLength(0);
  });

  test("fresh connections resume the session", async () => {
    const { receiver, send } = await setUp(made.ca, { script: ({ socket }) => ({ body: socket.isSessionReused() }) });
    expect([(await send()).responseBody, (await send()).responseBody]).toEqual(["false", "true"]);
    expect(receiver.connections).toBe(2);
  });

  test("a request that passes its deadline is reset", async () => {
    const { receiver, send } = await setUp(made.ca, { script: "hang" });
    const sending = send({}, { timeoutMs: 1500 });
    const [{ socket }] = await receiver.waitFor(1);
    expect((await once(socket, "error"))[0].code).toBe("ECONNRESET");
    expect((await sending).verdict.kind).toBe("noAnswer");
  });

  test.each([
    ["text that is no certificate", () => "not a certificate"],
    ["a certificate without its key", () => ({ cert: made.client.cert })],
    ["another certificate's key", () => ({ cert: made.client.cert, key: made.server.key })],
    ["a wrong passphrase", () => ({ ...made.clientPfx, passphrase: "wrong one" })],
  ])("%s fails as config", async (_, credential) => {
    const { receiver, send } = await setUp(credential());
    expect((await send()).verdict).toMatchObject({
      errorClass: "config",
      error: expect.stringContaining("credential TLS"),
    });
    expect(receiver.connections).toBe(0);
  });
});

test("a handshake that stalls is ended at the deadline, as an ordinary retry", async () => {
  const server = createServer((socket) => socket.on("error", () => {}).resume());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => new Promise((resolve) => server.close(resolve)));
  const address = `https://127.0.0.1:${server.address().port}`;
  const courier = courierWith({ webhookAllowlist: [address], privateHosts: ["127.0.0.1"] });
  const report = await courier.send(onChannel({ address }, { timeoutMs: 200 }));
  expect(report).toMatchObject({
    verdict: { kind: "retry", error: "could not connect within 0.2 s" },
    unreachable: true,
  });
});
