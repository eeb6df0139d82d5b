import { randomBytes } from "node:crypto";
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { fingerprintOf } from "../../../../outbound/transports/sftp/login.ts";
import { needs } from "../../../support/programs.ts";
import { PAYMENTS, sftpCourier } from "../../../support/sftp.ts";
import { sshKeyPair } from "../../../support/ssh-keys.ts";
import { startSshd } from "../../../support/sshd.ts";

const program = needs("sshd", "SFTP against OpenSSH");

describe.skipIf(!program)("OpenSSH", () => {
  let sshd;
  const names = () => readdirSync(sshd.folder);
  const path = (name = "pay-key-1.csv") => join(sshd.folder, name);
  beforeAll(async () => {
    sshd = await startSshd(program);
  });
  afterEach(() => {
    chmodSync(sshd.folder, 0o755);
    for (const name of names()) rmSync(path(name));
  });
  afterAll(() => sshd.close());

  test.each([
    ["a small file", PAYMENTS],
    ["an empty file", Buffer.alloc(0)],
    ["5 MB", randomBytes(5_000_000)],
  ])("%s arrives byte for byte, and is found again", async (_, body) => {
    const { send } = sftpCourier(sshd);
    expect(await send({ body })).toMatchObject({ verdict: { kind: "sent" }, target: `${sshd.address}/pay-key-1.csv` });
    expect((await send({ body })).verdict.kind).toBe("sent");
    expect([names(), readFileSync(path()).equals(body)]).toEqual([["pay-key-1.csv"], true]);
  });

  test("many files at once", async () => {
    const { send } = sftpCourier(sshd);
    const keys = Array.from({ length: 60 }, (_, index) => `給与${index}`);
    await Promise.all(keys.map((idempotencyKey) => send({ idempotencyKey, body: Buffer.from(idempotencyKey) })));
    expect(keys.map((key) => readFileSync(path(`pay-${key}.csv`), "utf8"))).toEqual(keys);
    expect(names()).toHaveLength(60);
  });

  test("a key cannot leave the folder", async () => {
    await sftpCourier(sshd).send({ idempotencyKey: "/../../x" });
    expect(names()).toEqual(["pay-%2F..%2F..%2Fx.csv"]);
  });

  test("an address under /~ starts at the login folder", async () => {
    const address = `sftp://127.0.0.1:${sshd.port}/~/in`;
    await sftpCourier(sshd, {}, { MEMQL_OUTBOUND_SFTP_ALLOWLIST: address }).send({ address });
    expect(names()).toEqual(["pay-key-1.csv"]);
  });

  test.each([Buffer.from("theirs"), Buffer.alloc(PAYMENTS.length)])(
    "another file of that name is untouched",
    async (theirs) => {
      writeFileSync(path(), theirs);
      const { send, ask } = sftpCourier(sshd);
      expect((await send()).verdict).toMatchObject({ kind: "failed", errorClass: "rejected" });
      expect((await ask()).state).toBe("unanswerable");
      expect([names(), readFileSync(path())]).toEqual([["pay-key-1.csv"], theirs]);
    },
  );

  test("so is one that appears just before the rename", async () => {
    const { verdict } = await sftpCourier(sshd).send({}, () => {
      if (names().length === 1) writeFileSync(path(), "theirs");
      return true;
    });
    expect(verdict).toMatchObject({ kind: "failed", errorClass: "rejected" });
    expect([names(), readFileSync(path(), "utf8")]).toEqual([["pay-key-1.csv"], "theirs"]);
  });

  test("a missing folder and one that may not be written fail at once", async () => {
    const { send } = sftpCourier(sshd);
    expect((await send({ address: `${sshd.address}/none` })).verdict).toMatchObject({ errorClass: "config" });
    chmodSync(sshd.folder, 0o555);
    expect((await send()).verdict).toMatchObject({ errorClass: "auth" });
  });

  test("the host key may be pinned in any usual form", async () => {
    const { ed25519, ecdsa, rsa } = sshd.hostKeys;
    const fingerprint = fingerprintOf(Buffer.from(ed25519.public.split(" ")[1], "base64"));
    const scanned = `# 127.0.0.1 SSH-2.0\r\n[127.0.0.1]:${sshd.port} ${rsa.public}\r\n`;
    for (const hostKey of [ecdsa.public, scanned, fingerprint, [sshKeyPair().public, ed25519.public]]) {
      expect((await sftpCourier(sshd, { hostKey }).send()).verdict).toEqual({ kind: "sent" });
    }
  });

  test("a key that the server does not know fails as auth", async () => {
    const { verdict } = await sftpCourier(sshd, { privateKey: sshKeyPair().private }).send();
    expect(verdict).toMatchObject({ errorClass: "auth", error: expect.stringContaining("credential BANK") });
  });
});
