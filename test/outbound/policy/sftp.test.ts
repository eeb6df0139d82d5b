import { posix } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createSftpPolicy } from "../../../outbound/policy/sftp.ts";

const sftpAllowlist = ["sftp://Bank.example/in", "sftp://bank.example:2222/~/", "sftp://10.0.0.5/in"];
const locate = createSftpPolicy({ sftpAllowlist, privateHosts: [] }, false);

test.each([
  ["sftp://bank.example/in", undefined, 22, "/in/k"],
  ["SFTP://BANK.example.:22/in/", "/pay-{idempotencyKey}.csv", 22, "/in/pay-k.csv"],
  ["sftp://bank.example/in/pay%20roll", "{idempotencyKey}", 22, "/in/pay roll/k"],
  ["sftp://bank.example", "/in/{idempotencyKey}", 22, "/in/k"],
  ["sftp://bank.example:2222/~/out", undefined, 2222, "out/k"],
])("%s with the path %s", (address, channelPath, port, path) => {
  expect(locate(address, channelPath, "k")).toMatchObject({ host: "bank.example", port, path, reach: "public" });
});

test.each([
  ["sftp://bank.example/inbox", "ALLOWLIST"],
  ["sftp://bank.example/IN", "ALLOWLIST"],
  ["sftp://bank.example/in/../etc", "ALLOWLIST"],
  ["sftp://bank.example/in/%2e%2e/etc", "ALLOWLIST"],
  ["sftp://bank.example:23/in", "ALLOWLIST"],
  ["sftp://bank.example.other.example/in", "ALLOWLIST"],
  ["sftp://bank.example/in/..%2fetc", "encoded separator"],
  ["sftp://bank.example/in/..%5cetc", "encoded separator"],
  ["sftp://payer:secret@bank.example/in", "belong in the credential"],
  ["ftp://bank.example/in", "not an SFTP address"],
  ["sftp://10.0.0.5/in", "MEMQL_OUTBOUND_PRIVATE_HOSTS"],
])("%s is refused", (address, cause) => {
  expect(() => locate(address, undefined, "k")).toThrow(cause);
});

test("an agent skips the allowlist and reaches private hosts, but no metadata address", () => {
  const onAgent = createSftpPolicy({ sftpAllowlist: [], privateHosts: [] }, true);
  expect(onAgent("sftp://10.0.0.5/x", undefined, "k").path).toBe("/x/k");
  expect(() => onAgent("sftp://169.254.169.254/x", undefined, "k")).toThrow("metadata");
});

test("every key names a visible file of its own in the folder", async () => {
  const keys = fc.string({ unit: fc.constantFrom(..."./\\%2Fe~ $&:\0\n給"), minLength: 1, maxLength: 8 });
  await fc.assert(
    fc.property(keys, (key) => {
      const { dir, base } = posix.parse(posix.normalize(locate("sftp://bank.example/in", undefined, key).path));
      expect([dir, decodeURIComponent(base)]).toEqual(["/in", key]);
      expect(base).not.toMatch(/^\.|[\\:\p{Cc}]|[. ]$/u);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("a name may have 255 bytes", () => {
  expect(locate("sftp://bank.example/in", undefined, "給".repeat(85)).path).toHaveLength(89);
  expect(() => locate("sftp://bank.example/in", undefined, "給".repeat(86))).toThrow("shorter idempotencyKey");
});
