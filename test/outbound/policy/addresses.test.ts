import { describe, expect, test } from "vitest";
import { classifyAddress, reachOf, reachProblem, resolveGuarded } from "../../../outbound/policy/addresses.ts";

const KINDS = {
  public: "8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808",
  private: `127.0.0.1 127.255.0.9 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 198.18.0.1 ::1 fc00::1 fd12::1
    fe80::1 fe80::1%eth0 ::ffff:127.0.0.1 ::ffff:a00:1 64:ff9b::7f00:1`,
  metadata: `169.254.169.254 169.254.170.2 168.63.129.16 100.100.100.200 192.0.0.192 fd00:ec2::254 fd00:ec2::23 fd20:ce::254
    ::ffff:169.254.169.254 ::ffff:a83f:8110 64:ff9b::a9fe:a9fe`,
  unusable: `0.0.0.0 0.1.2.3 224.0.0.1 240.0.0.1 255.255.255.255 192.0.2.1 203.0.113.1 :: ::7f00:1 ff02::1 fec0::1 2001:db8::1
    2002:7f00:1::1 2001::1 64:ff9b:1::1 4000::1 0x7f.1 example.com`,
};

describe.each(Object.entries(KINDS))("%s addresses", (kind, list) => {
  const admitting = { public: ["public", "private"], private: ["private", "privateOnly"] }[kind] ?? [];

  test.each(list.split(/\s+/))("%s", (address) => {
    expect(classifyAddress(address)).toBe(kind);
    const reaches = ["public", "private", "privateOnly"];
    expect(reaches.filter((reach) => !reachProblem("a.example", address, reach))).toEqual(admitting);
  });
});

test("a host is named in any spelling, and its subdomains are not", () => {
  const named = ["Bücher.Example.", "[::1]"];
  const hosts = ["xn--bcher-kva.example", "0:0::1", "a.bücher.example"];
  expect(hosts.map((host) => reachOf(host, named))).toEqual(["private", "private", "public"]);
});

test("one refused answer refuses the name", async () => {
  const answers = ["8.8.8.8", "10.0.0.1"].map((address) => ({ address, family: 4 }));
  await expect(resolveGuarded("a.example", "public", async () => answers)).rejects.toMatchObject({
    errorClass: "policy",
  });
  expect(await resolveGuarded("a.example", "private", async () => answers)).toEqual(answers);
});
