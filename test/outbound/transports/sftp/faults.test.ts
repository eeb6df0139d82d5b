import { describe, expect, test } from "vitest";
import { type FaultySftpOptions, STATUS, startFaultySftp } from "../../../support/faulty-sftp.ts";
import { running } from "../../../support/mail.ts";
import { PAYMENTS, sftpCourier } from "../../../support/sftp.ts";
import { sshKeyPair } from "../../../support/ssh-keys.ts";

const FINAL = "/in/pay-key-1.csv";

async function setUp(options?: FaultySftpOptions, parts = {}, variables = {}) {
  const server = await running(startFaultySftp(options));
  return { server, ...sftpCourier(server, parts, variables), names: () => [...server.files.keys()] };
}

describe("logging in", () => {
  const key = { privateKey: sshKeyPair("ed25519", "open sesame").private, passphrase: "open sesame" };

  test.each([
    [["password"]],
    [["keyboard-interactive"]],
    [["publickey"]],
    [["publickey", "password"]],
    [["password", "publickey"]],
  ])("to a server that asks for %j", async (methods) => {
    const { server, send } = await setUp({ methods }, key);
    expect((await send()).verdict).toEqual({ kind: "sent" });
    expect(server.files.get(FINAL)).toEqual(PAYMENTS);
  });

  test("a wrong password is tried once for all that wait", async () => {
    const { server, send } = await setUp({}, { password: "mistyped" });
    const reports = await Promise.all(["a", "b", "c"].map((idempotencyKey) => send({ idempotencyKey })));
    expect(reports).toMatchObject(Array(3).fill({ verdict: { errorClass: "auth" }, unreachable: false }));
    expect(server.seen.logins).toBe(1);
  });

  test.each(["ed25519", "ecdsa"] as const)(
    "a server without the pinned %s key never sees the password",
    async (type) => {
      const { server, send } = await setUp({}, { hostKey: sshKeyPair(type).public });
      expect((await send()).verdict).toMatchObject({ errorClass: "config", error: expect.stringContaining("pinned") });
      expect(server.seen.logins).toBe(0);
    },
  );

  test.each([
    [{ hostKey: undefined }, "hostKey"],
    [{ hostKey: "yes" }, "hostKey"],
    [{ hostKey: `@revoked * ${sshKeyPair().public}` }, "hostKey"],
    [{ username: "" }, "username"],
    [{ password: undefined }, "privateKey"],
    [{ ...key, passphrase: "wrong" }, "passphrase"],
    [{ privateKey: sshKeyPair().public }, "privateKey"],
  ])("a bad credential (%#) names its part, with no connection", async (parts, named) => {
    const { server, send } = await setUp({}, parts);
    expect((await send()).verdict).toMatchObject({
      errorClass: "config",
      error: expect.stringContaining(`"${named}"`),
    });
    expect(server.seen.connections).toBe(0);
  });

  test("a server that allows one connection still gets every file", async () => {
    const { server, send } = await setUp({ maxConnections: 1 });
    await Promise.all(Array.from({ length: 20 }, (_, key) => send({ idempotencyKey: String(key) })));
    expect([server.files.size, server.seen.renames, server.seen.logins]).toEqual([20, 20, 1]);
  });

  test("a session that was dropped while idle costs no attempt", async () => {
    const { server, send } = await setUp();
    await send({ idempotencyKey: "earlier" });
    server.dropConnections();
    expect((await send()).verdict.kind).toBe("sent");
  });
});

describe("the address guard", () => {
  test.each([
    ["localhost", "localhost", "sent"],
    ["localhost", "", "failed"],
    ["127.0.0.1", "", "failed"],
  ])("%s with the private hosts %j is %s", async (host, privateHosts, kind) => {
    const server = await running(startFaultySftp());
    const address = `sftp://${host}:${server.port}/in`;
    const variables = { MEMQL_OUTBOUND_SFTP_ALLOWLIST: address, MEMQL_OUTBOUND_PRIVATE_HOSTS: privateHosts };
    const { verdict } = await sftpCourier(server, {}, variables).send({ address });
    expect(verdict).toMatchObject(kind === "sent" ? { kind } : { kind, errorClass: "policy" });
    expect(server.seen.connections).toBe(kind === "sent" ? 1 : 0);
  });
});

describe("before the rename", () => {
  test.each(["stall", "drop"] as const)(
    "a %s mid-file leaves nothing under the name, and the retry tidies up",
    async (fault) => {
      const { server, send, names } = await setUp();
      const body = Buffer.alloc(200_000, PAYMENTS);
      await send({ idempotencyKey: "earlier" });
      server.files.clear();
      let writes = 0;
      server.on.WRITE = () => (++writes === 3 ? fault : undefined);
      expect(await send({ body, timeoutMs: 2000 })).toMatchObject({ verdict: { kind: "retry" }, unreachable: true });
      expect(names()).toEqual([expect.stringMatching(/^\/in\/\.memql-\w+\.part$/)]);
      expect((await send({ body })).verdict.kind).toBe("sent");
      expect([names(), server.files.get(FINAL)?.equals(body)]).toEqual([[FINAL], true]);
    },
  );

  test.each(["OPEN", "WRITE", "CLOSE", "RENAME"] as const)(
    "a full disk at %s is a retry that leaves nothing",
    async (step) => {
      const { server, send, names } = await setUp();
      server.on[step] = () => STATUS.FAILURE;
      expect(await send()).toMatchObject({ verdict: { kind: "retry" }, unreachable: false });
      expect(names()).toEqual([]);
    },
  );

  test.each([0, 1])("a claim that runs out after %i checks delivers nothing", async (checks) => {
    const { send, names } = await setUp();
    let asked = 0;
    expect((await send({}, () => asked++ < checks)).verdict.kind).toBe("unstarted");
    expect(names()).toEqual([]);
  });

  test("a file that appears during the upload survives a server whose rename overwrites", async () => {
    const { server, send } = await setUp({ renameOverwrites: true });
    server.on.CLOSE = () => void server.files.set(FINAL, Buffer.from("theirs"));
    expect((await send()).verdict).toMatchObject({ errorClass: "rejected" });
    expect([...server.files]).toEqual([[FINAL, Buffer.from("theirs")]]);
  });

  test("a drop folder that lets nobody look still takes the file", async () => {
    const { server, send, ask } = await setUp();
    server.on.LSTAT = () => STATUS.PERMISSION_DENIED;
    expect([(await send()).verdict.kind, (await ask()).state]).toEqual(["sent", "unanswerable"]);
  });
});

describe("a rename without an answer", () => {
  test("is in doubt, and the file being there settles it", async () => {
    const { server, send, ask } = await setUp();
    await send({ idempotencyKey: "earlier" });
    server.on.RENAME = () => "loseAnswer";
    expect((await send()).verdict.kind).toBe("noAnswer");
    expect([(await ask()).state, server.seen.renames]).toEqual(["sent", 2]);
  });

  test.each(["stall", "drop"] as const)("after a %s, a missing file never reads as not sent", async (fault) => {
    const { server, send, ask } = await setUp();
    await send({ idempotencyKey: "earlier" });
    server.on.RENAME = () => fault;
    expect((await send({ timeoutMs: 2000 })).verdict.kind).toBe("noAnswer");
    expect((await ask()).state).toBe("unknown");
    await server.close();
    expect((await ask()).state).toBe("unknown");
  });

  test("a refused rename whose file is gone is in doubt too", async () => {
    const { server, send } = await setUp();
    server.on.RENAME = (path) => (server.files.delete(path) ? STATUS.NO_SUCH_FILE : undefined);
    expect((await send()).verdict.kind).toBe("noAnswer");
  });
});
