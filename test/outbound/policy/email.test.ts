import * as fc from "fast-check";
import addressparser from "nodemailer/lib/addressparser";
import { expect, test } from "vitest";
import { createEmailPolicy, formatMailbox, parseMailbox } from "../../../outbound/policy/email.ts";

const admit = createEmailPolicy(["Example.com", "bücher.example", "Karl@partner.example"]);

test.each([
  ["ada@example.com", "ada@example.com"],
  ["Ada.O'Neil+x@Mail.EXAMPLE.com", "Ada.O'Neil+x@mail.example.com"],
  ["a+b@Bücher.example", "a+b@xn--bcher-kva.example"],
  ["a+b@xn--bcher-kva.example", "a+b@xn--bcher-kva.example"],
  ["用户@example.com", "用户@example.com"],
  ["KARL@partner.example", "KARL@partner.example"],
])("%s goes to %s", (target, recipient) => {
  expect(admit(target)).toBe(recipient);
});

test.each([
  "ada@notexample.com",
  "ada@example.com.other.example",
  "example.com@other.example",
  "eve@partner.example",
  "karl@sub.partner.example",
  "\u212Aarl@partner.example",
])("%s is off the allowlist", (target) => {
  expect(() => admit(target)).toThrow("not under MEMQL_OUTBOUND_EMAIL_ALLOWLIST");
});

test.each([
  "",
  "ada",
  "@example.com",
  "a..b@example.com",
  "Ada <ada@example.com>",
  "eve@other.example,ada@example.com",
  "eve@other.example;ada@example.com",
  "ada(eve)@example.com",
  '"eve@other.example"@example.com',
  "eve%other.example@example.com",
  "other.example!eve@example.com",
  "=?utf-8?q?eve=40other.example?=@example.com",
  "ada@example.com\r\nBcc: eve@other.example",
  "ada@example.com/other.example",
  "ada@example%2ecom",
  "ada@[192.0.2.1]",
  "ada@192.0.2.1",
  `${"a".repeat(65)}@example.com`,
])("%j is no bare mailbox, even under *", (target) => {
  expect(() => createEmailPolicy(["*"])(target)).toThrow("not one bare mailbox");
});

test("whatever passes is that one recipient to nodemailer too", async () => {
  const part = fc.string({
    unit: fc.constantFrom(..."aaaabbbbZü.+-'#/=?&{|,;:<>()\"\\ %!@"),
    minLength: 1,
    maxLength: 5,
  });
  await fc.assert(
    fc.property(part, part, (local, label) => {
      const mailbox = parseMailbox(`${local}@${label}.example`);
      fc.pre(mailbox !== undefined);
      const address = formatMailbox(mailbox);
      expect([mailbox.local, addressparser(address)]).toEqual([local, [{ address, name: "" }]]);
    }),
    { seed: 1, numRuns: 500 },
  );
});
