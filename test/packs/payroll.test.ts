import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startFaultySftp } from "../support/faulty-sftp.ts";
import { running } from "../support/mail.ts";
import { eventually, outboxOn, reached } from "../support/outbox.ts";
import { needs } from "../support/programs.ts";
import { startSshd } from "../support/sshd.ts";
import { stores } from "../support/stores.ts";

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const sshd = needs("sshd", "the payroll pack against OpenSSH");

const month = "2027-01";
const SALARIES = [
  { month, employee: "e2", name: "Müller; Jörg", iban: "DE02120300000000202051", cents: 412_050 },
  { month, employee: "e1", name: "Ada King", iban: "GB33BUKB20201555555555", cents: 530_000 },
];
const FILE =
  'name;iban;cents\r\nAda King;GB33BUKB20201555555555;530000\r\n"Müller; Jörg";DE02120300000000202051;412050\r\n';
const PATH = "/in/salaries-2027-01.csv";

describe.each(stores)("$name", (store) => {
  /** The worker looks for a file in doubt only once the attempt's timeout has passed. */
  async function submitTo({ env, address }, timeoutSeconds = 60) {
    const pack = read("packs/payroll/payroll.memql").replace("timeoutSeconds: 60", `timeoutSeconds: ${timeoutSeconds}`);
    const outbox = await outboxOn(store, { pack, env });
    await outbox.call("saveOutboundConnection", { code: "bank", address, credential: "BANK" });
    await outbox.callMany("setSalary", SALARIES);
    const { id } = await outbox.call("submitPayRun", { month });
    await outbox.start();
    const payRunIs = (status: string) =>
      eventually(async () => (await outbox.call("payRunOfMonth", { month })).find((run) => run.status === status));
    return { outbox, id, payRunIs };
  }

  test.skipIf(!sshd)("the month's file reaches OpenSSH once, and the month is then closed", async () => {
    const bank = await running(startSshd(sshd));
    const { outbox, id, payRunIs } = await submitTo(bank);
    await payRunIs("delivered");
    expect(await outbox.call("submitPayRun", { month })).toEqual({ id, status: "sent" });
    await expect(outbox.call("setSalary", SALARIES[0])).rejects.toThrow("cannot change");
    await expect(outbox.call("submitPayRun", { month: "2027-02" })).rejects.toThrow("no salaries");
    await outbox.drain();
    expect(readdirSync(bank.folder)).toEqual(["salaries-2027-01.csv"]);
    expect(readFileSync(join(bank.folder, "salaries-2027-01.csv"), "utf8")).toBe(FILE);
    expect(await outbox.operations.show(id)).toMatchObject({ attempts: 1, acknowledgedAt: expect.any(String) });
  });

  test("a lost answer to the rename is in doubt, and then settled as sent", async () => {
    const bank = await running(startFaultySftp());
    bank.on.RENAME = () => "loseAnswer";
    const { outbox, id, payRunIs } = await submitTo(bank, 2);
    await payRunIs("delivered");
    expect((await outbox.operations.show(id)).attemptLog.slice(-2)).toMatchObject([
      { kind: "attempt", outcome: "inDoubt" },
      { kind: "statusQuery", outcome: "sent" },
    ]);
    expect([[...bank.files], bank.seen.renames]).toEqual([[[PATH, Buffer.from(FILE)]], 1]);
  });

  test("a file that the bank collected before it was looked for is never sent again", async () => {
    const bank = await running(startFaultySftp());
    bank.on.RENAME = () => "loseAnswer";
    bank.on.LSTAT = (path) => void bank.files.delete(path);
    const { outbox, id, payRunIs } = await submitTo(bank, 2);
    await eventually(async () =>
      (await outbox.operations.show(id)).attemptLog.some(({ kind }) => kind === "statusQuery"),
    );
    await payRunIs("inDoubt");
    await outbox.call("resolveOutbound", { requestId: id, outcome: "sent" });
    await payRunIs("delivered");
    expect(bank.seen.renames).toBe(1);
  });

  test("a connection that breaks mid-file is retried", async () => {
    const bank = await running(startFaultySftp());
    bank.on.WRITE = () => (bank.seen.connections === 1 ? "drop" : undefined);
    const { outbox, id } = await submitTo(bank);
    expect(await reached(outbox, id, "sent")).toMatchObject({ attempts: 2 });
    expect([...bank.files]).toEqual([[PATH, Buffer.from(FILE)]]);
  });

  test("another file of that name fails the run, until it is gone and the row is retried", async () => {
    const bank = await running(startFaultySftp());
    bank.files.set(PATH, Buffer.from("theirs"));
    const { outbox, id, payRunIs } = await submitTo(bank);
    expect((await payRunIs("failed")).problem).toContain("already exists");
    expect([...bank.files]).toEqual([[PATH, Buffer.from("theirs")]]);
    bank.files.clear();
    await outbox.call("updateOutboundRequestStatus", { requestId: id, status: "pending" });
    expect((await payRunIs("delivered")).problem ?? "").toBe("");
  });

  test("rows beyond the eight sessions wait unclaimed, so a slow server does not spend their attempts", async () => {
    const bank = await running(startFaultySftp());
    bank.on.WRITE = () => "stall";
    const pack = `channel files {\n medium: "sftp"\n address: "${bank.address}"\n credential: "BANK"\n}`;
    const outbox = await outboxOn(store, { pack, env: { ...bank.env, MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS: 60 } });
    const files = Array.from({ length: 30 }, (_, key) => ({ channel: "files", idempotencyKey: `k${key}`, body: FILE }));
    await outbox.callMany("enqueueOutbound", files);
    await outbox.start();
    await eventually(() => bank.files.size === 8);
    const { counts } = await outbox.operations.status();
    await bank.close();
    expect(counts).toMatchObject({ sending: 8, pending: 22 });
  });

  test("the manual's channel delivers under an encoded name", async () => {
    const bank = await running(startFaultySftp());
    const pack = /```memql\n(.*?)```/s.exec(read("docs/sftp.md"))?.[1].replace(/sftp:\/\/[^"]+/, bank.address);
    const outbox = await outboxOn(store, { pack, env: bank.env });
    await outbox.call("enqueueOutbound", { channel: "salaryFiles", idempotencyKey: "2027/01", body: FILE });
    await outbox.drain();
    expect([...bank.files.keys()]).toEqual(["/in/salaries-2027%2F01.csv"]);
  });
});
