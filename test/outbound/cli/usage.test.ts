import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { runCli } from "../../support/cli.ts";
import { folderWith } from "../../support/stores.ts";

test.for<[string[], number, string]>([
  [[], 2, "Usage:"],
  [["stat"], 2, "Did you mean status?"],
  [["list", "--status", "faild"], 2, "Allowed choices"],
  [["list", "--since", "yesterday"], 2, "a span"],
  [["list", "--limit", "0"], 2, "whole number"],
  [["retry"], 2, "say which rows to retry"],
  [["cancel", "--json"], 2, "say which rows to cancel"],
  [["cancel", "--channel", ""], 2, "It is empty"],
  [["resolve", "--as", "sent"], 2, "say which rows to resolve"],
  [["resolve", "a"], 2, "--as"],
  [["retry", "a", "--status", "failed"], 2, "not both"],
  [["purge"], 2, "--older-than-days"],
  [["purge", "--older-than-days", ""], 2, "number of days"],
  [["runs", "discard"], 2, "ids or --all"],
  [["call", "a(b: 1)", "--args", "{}"], 2, "given twice"],
  [["call", "a", "--args", "{}", "--file", "-"], 2, "cannot be used with"],
  [["call", "a(b: c)"], 1, "call:1:6: expected a value"],
  [["call", "a", "--args", "{b: 1}"], 1, "--args: not valid JSON"],
  [["call", "a", "--file", "nowhere.jsonl"], 1, "nowhere.jsonl cannot be read"],
])("%j ends with %i, says why, and writes nothing", async ([args, code, message]) => {
  const cwd = folderWith();
  const ended = await runCli(args, { cwd });
  expect(ended).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(message) });
  expect(ended.stderr).not.toMatch(/^\s+at /m);
  expect(readdirSync(cwd)).toEqual([]);
});

test("a bad setting ends with 2 and names the variable", async () => {
  expect(await runCli(["drain"], { env: { MEMQL_OUTBOUND_MAX_ATTEMPTS: "many" } })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^error: MEMQL_OUTBOUND_MAX_ATTEMPTS.*\n$/),
  });
});

test("--version and --help end with 0", async () => {
  expect(await runCli(["--version"])).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\d+\.\d+\.\d+\n$/) });
  expect(await runCli(["--help"])).toMatchObject({ code: 0, stdout: expect.stringContaining("serve") });
});

test.each(["status", "doctor"])("%s does not show the password in a mistyped DSN", async (command) => {
  const { code, stdout, stderr } = await runCli([command], { env: { MEMQL_DATABASE_DSN: "app:hush@db.example/app" } });
  expect(code).not.toBe(0);
  expect(stdout + stderr).toContain("postgres://user:password@host");
  expect(stdout + stderr).not.toContain("hush");
});
