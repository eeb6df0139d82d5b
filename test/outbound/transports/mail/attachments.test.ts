import { expect, test } from "vitest";
import { checkAttachments } from "../../../../outbound/transports/mail/attachments.ts";

const file = { name: "a.csv", contentType: "text/csv; charset=utf-8", base64: "YWJj\r\nZA==" };

test("100 files pass, with or without line breaks and padding, and 101 do not", () => {
  expect(checkAttachments([...Array(99).fill(file), { ...file, base64: "ZA" }])).toBeUndefined();
  expect(checkAttachments(Array(101).fill(file))).toContain("at most 100");
});

test.each([
  ["a.csv", " must be {name"],
  [{ ...file, contenttype: "text/csv" }, "contentType?"],
  [{ ...file, path: "a.csv" }, "unknown field path"],
  [{ ...file, name: " " }, ".name"],
  [{ ...file, name: "../a.csv" }, ".name"],
  [{ ...file, name: "a\r\nb" }, ".name"],
  [{ ...file, contentType: "pdf" }, ".contentType"],
  [{ ...file, contentType: "text/csv\r\nBcc: eve@other.example" }, ".contentType"],
  [{ ...file, contentType: "multipart/mixed" }, ".contentType"],
  [{ ...file, base64: "data:text/csv;base64,YWJj" }, ".base64"],
  [{ ...file, base64: "YQ==YQ==" }, ".base64"],
  [{ ...file, base64: "YWJjZ" }, ".base64"],
  [{ ...file, base64: undefined }, ".base64"],
])("%j is refused by name", (bad, named) => {
  const problem = checkAttachments([file, bad]);
  expect(problem).toMatch(/^attachments\[1\]/);
  expect(problem).toContain(named);
});
