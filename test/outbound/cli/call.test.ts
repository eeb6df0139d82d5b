import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { cliOn, runCli } from "../../support/cli.ts";
import { webhook } from "../../support/outbox.ts";
import { folderWith, sqlite, stores } from "../../support/stores.ts";

const PACK = `
concept note { text string! }
mutation note addNote {
  args {
    id string!
    text string!
  }
  insert { accept { id, text } }
}
mutation note editNote {
  args { id string! }
  update {
    id: args.id
    text: "edited"
  }
}
query note notes {
  sort "row.id", "asc"
  paginate 2
}
query note countNotes { count }
@trigger(event="node.created", concept="v1:app:note")
automation announce {
  args {
    id string!
    text string!
  }
  if args.text == "bad" { return error("no bad notes") }
  stageOutboundRequest(requestId: args.id, medium: "webhook", target: args.text, body: "{}")
}
channel bank { medium: "webhook" }
`;
const ALLOWED = { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: "https://hooks.example/in" };
const FROM_STDIN = ["call", "addNote", "--file", "-"];

const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const notes = (count) => Array.from({ length: count }, (_, index) => ({ id: `n${index}`, text: "t" }));

describe.each(stores)("$name", (store) => {
  test("a call is written out, given as JSON or read from a file, and --all follows pages", async () => {
    const cli = await cliOn(store, { pack: PACK });
    expect(await cli.json(["call", 'addNote(id: "a", text: "one")'])).toMatchObject({ id: "a", text: "one" });
    expect(await cli.json(["call", "addNote", "--args", '{"id":"b","text":"two"}'])).toMatchObject({ id: "b" });
    expect(await cli.json(FROM_STDIN, { input: jsonLines(notes(3)) })).toMatchObject(notes(3));

    const first = await cli.run(["call", "notes"]);
    expect(JSON.parse(first.stdout)).toHaveLength(2);
    expect(first.stderr).toBe("There are more rows: add --all.\n");
    expect((await cli.json(["call", "notes()", "--all"])).map(({ id }) => id)).toEqual(["a", "b", "n0", "n1", "n2"]);
    expect(await cli.json(["call", "countNotes", "--all"])).toBe(5);
  });

  test("a record that fails late in a long file names its line and undoes the others", async () => {
    const cli = await cliOn(store, { pack: PACK });
    await cli.json(FROM_STDIN, { input: jsonLines(notes(2500)) });
    const input = `\n${jsonLines([...notes(2500).map(({ id }) => ({ id })), { id: "missing" }])}`;
    const { code, stdout, stderr } = await cli.run(["call", "editNote", "--file", "-"], { input });
    expect([code, stdout]).toEqual([1, ""]);
    expect(stderr).toMatch(/^error: stdin, line 2502: .*missing.*; nothing was written\n$/);
    expect(await cli.json(["call", "notes"])).toMatchObject([{ text: "t" }, { text: "t" }]);
  });

  test("a dry run shows the writes of calls and automations, with the policy's verdict, and keeps nothing", async () => {
    const cli = await cliOn(store, { pack: PACK, env: ALLOWED });
    const withoutPack = { env: { MEMQL_PACKS: undefined } };
    await cli.json(["drain", "--json"], withoutPack);
    const texts = ["https://hooks.example/in/a", "https://other.example/", "bad"];
    const input = jsonLines(texts.map((text, index) => ({ id: `n${index}`, text })));

    const { results, writes, failures } = await cli.json([...FROM_STDIN, "--dry-run"], { input });
    expect(results).toHaveLength(3);
    expect(writes.filter(({ by }) => by === "announce").map(({ row, policy }) => [row.id, policy])).toEqual([
      ["n0", { allowed: true }],
      ["n1", { allowed: false, reason: expect.stringContaining("MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST") }],
    ]);
    expect(failures).toMatchObject([{ automation: "announce", reason: expect.stringContaining("no bad notes") }]);
    expect(await cli.json(["status", "--json"])).toMatchObject({ counts: { pending: 0 }, subscriptions: [] });
    expect(await cli.json(["call", "countNotes"])).toBe(0);
  });
});

test("a dry run judges size and connections, names a bad line, and makes no database", async () => {
  const cli = await cliOn(sqlite, { pack: PACK, env: { ...ALLOWED, MEMQL_OUTBOUND_MAX_PAYLOAD_BYTES: 4 } });
  const reason = async (...args) => (await cli.json(["call", "--dry-run", ...args])).writes[0].policy.reason;
  const row = JSON.stringify(webhook("a", "https://hooks.example/in"));
  expect(await reason("stageOutboundRequest", "--args", row)).toContain("10 bytes, over");
  expect(await reason('enqueueOutbound(channel: "bank", idempotencyKey: "k", body: "1", connection: "x")')).toContain(
    "no connection with the code x",
  );
  expect((await cli.run([...FROM_STDIN, "--dry-run"], { input: "\n{}" })).stderr).toContain("stdin, line 2: addNote");
  expect((await cli.run(["call", "addNote", "--dry-run"])).stderr).toMatch(/^error: addNote/);
  expect(existsSync(cli.database)).toBe(false);
});

test("a file as an editor saves it gives the same rows as a clean one", async () => {
  const cli = await cliOn(sqlite, { pack: PACK });
  const text = "é\u2028\u0085 ";
  const [a, b, c] = ["a", "b", "c"].map((id) => JSON.stringify({ id, text }));
  const cwd = folderWith({ "notes.jsonl": `\uFEFF${a}\r\n\r\n \t\n\t${b} \r\uFEFF${c}` });
  expect(await cli.json(["call", "addNote", "--file", "notes.jsonl"], { cwd })).toMatchObject([
    { id: "a", text },
    { id: "b", text },
    { id: "c", text },
  ]);
  expect(await cli.run(FROM_STDIN)).toMatchObject({
    code: 0,
    stdout: "[]\n",
    stderr: "warning: stdin has no records\n",
  });
});

test.each([
  ["broken JSON", '{"id":"a","text":"t"}\r\n{"id":"secret",}', /stdin, line 2: not valid JSON at character 16/],
  ["a JSON list", '[{"id":"a","text":"t"}]', /line 1: a JSON list, not an object; write one whole object/],
  ["Latin-1", Buffer.from('\n{"id":"a","text":"é"}', "latin1"), /line 2: not UTF-8/],
  ["UTF-16", Buffer.from('{"id":"a","text":"t"}', "utf16le"), /line 1: not UTF-8/],
  ["a misspelt argument", '{"id":"a","txet":"t"}', /line 1: .*txet/],
  ["too many records", "{}\n".repeat(1_000_001), /over 1,000,000 records/],
])("%s is refused with its cause", async (_, input, message) => {
  const { code, stderr } = await (await cliOn(sqlite, { pack: PACK })).run(FROM_STDIN, { input });
  expect(code).toBe(1);
  expect(stderr).toMatch(message);
  expect(stderr).not.toContain("secret");
});

test("a call with unchanged packs loads no parser, transport or server", async () => {
  const cwd = folderWith({ "packs/app/app.memql": PACK });
  const loadedBy = async (...args) => {
    const coverage = folderWith();
    const env = { XDG_CACHE_HOME: cwd, NODE_V8_COVERAGE: coverage };
    expect((await runCli(args, { cwd, env })).code).toBe(0);
    const { result } = JSON.parse(readFileSync(join(coverage, readdirSync(coverage)[0]), "utf8"));
    return [...new Set(result.flatMap(({ url }) => /.*node_modules\/([^/]+)/.exec(url)?.[1] ?? []))];
  };
  expect(await loadedBy("check")).toContain("ohm-js");
  const loaded = await loadedBy("call", 'addNote(id: "a", text: "t")');
  expect(loaded).toContain("better-sqlite3");
  const heavy = ["undici", "pg", "fastify", "ohm-js", "zod", "nodemailer", "ssh2", "@azure", "cli-table3", "re2js"];
  expect(loaded.filter((name) => heavy.includes(name))).toEqual([]);
});
