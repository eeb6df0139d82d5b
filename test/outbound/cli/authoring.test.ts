import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, startCli } from "../../support/cli.ts";
import { folderWith } from "../../support/stores.ts";

test("check needs no database and no other setting, and locates every error", async () => {
  const env = { MEMQL_DATABASE_DSN: "mysql://nowhere" };
  const good = folderWith({ "packs/app/a.memql": "concept note { text string }" });
  expect(await runCli(["check"], { cwd: good, env })).toMatchObject({ code: 0, stdout: "no errors in 1 pack: app\n" });
  expect(readdirSync(good)).toEqual(["packs"]);

  const cwd = folderWith({
    "own/app/a.memql": "concept note {\n  text strng\n  done bol\n}",
    ".env": "MEMQL_PACKS=own",
  });
  expect(await runCli(["check"], { cwd })).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/^own\/app\/a.memql:2:8: .*string.*own\/app\/a.memql:3:8: /s),
  });
  const { code, stdout } = await runCli(["check", "--json"], { cwd });
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    ok: false,
    diagnostics: [{ file: "own/app/a.memql", line: 2, column: 8 }, { line: 3 }],
  });
});

test("check --json gives JSON for an error that has no line, too", async () => {
  const { code, stdout } = await runCli(["check", "--json"], { env: { MEMQL_PACKS: "nowhere" } });
  expect([code, JSON.parse(stdout)]).toEqual([
    1,
    { ok: false, diagnostics: [{ message: expect.stringContaining("nowhere") }] },
  ]);
});

test("init keeps its tokens private and fresh, and overwrites nothing", async () => {
  const [cwd, other] = [folderWith(), folderWith()];
  await Promise.all([runCli(["init"], { cwd }), runCli(["init"], { cwd: other })]);
  const tokens = [cwd, other].flatMap((folder) => readFileSync(join(folder, ".env"), "utf8").match(/[\da-f]{48}/g));
  expect(new Set(tokens).size).toBe(4);
  expect(statSync(join(cwd, ".env")).mode & 0o077).toBe(0);

  const own = { ".env": "MINE=1", ".gitignore": "mine", "packs/hello/hello.memql": "// mine" };
  const used = folderWith(own);
  const { code, stdout } = await runCli(["init"], { cwd: used });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/kept .env as it is.*\nMEMQL_OUTBOUND_WEBHOOK_ALLOWLIST=/)]);
  for (const [path, text] of Object.entries(own)) expect(readFileSync(join(used, path), "utf8")).toBe(text);
});

test("listen prints requests as text, masks their authorization, and answers as it is told", async () => {
  const listener = startCli(["listen", "--port", "0", "--status", "503"]);
  const [url, port] = await listener.waitFor(/http:\/\/127.0.0.1:(\d+)/);
  const request = { method: "POST", headers: { authorization: "Bearer hush" }, body: "\u001b[2Jhi" };
  expect((await fetch(`${url}/in?a=1`, request)).status).toBe(503);
  expect(await runCli(["listen", "--port", port])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--port"),
  });
  const { code, stdout } = await listener.kill("SIGINT");
  expect(code).toBe(0);
  expect(stdout).toMatch(/^POST \/in\?a=1 .*authorization: Bearer \*\*\*\n.*\\u001b\[2Jhi\n/s);
});

test("listen --json prints a line for each request, with the start of a very large body", async () => {
  const listener = startCli(["listen", "--port", "0", "--json"]);
  const [url] = await listener.waitFor(/http:\S+/);
  await fetch(url, { method: "PUT", body: "x".repeat(3_000_000) });
  const { method, body, bytes } = JSON.parse((await listener.kill()).stdout);
  expect([method, body.length, bytes]).toEqual(["PUT", 1_000_000, 3_000_000]);
});

test("types go to stdout or to a file", async () => {
  const cwd = folderWith({ "packs/app/a.memql": "logic answer { return 42 }" });
  const { stdout } = await runCli(["types"], { cwd });
  expect(stdout).toMatch(/answer: \{[^}]*result: number/);
  await runCli(["types", "--out", "memql.d.ts"], { cwd });
  expect(readFileSync(join(cwd, "memql.d.ts"), "utf8")).toBe(stdout);
});
