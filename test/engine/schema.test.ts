import { describe, expect, test } from "vitest";
import { open } from "../../outbound/index.ts";
import { optionsFor, outboxOn } from "../support/outbox.ts";
import { stores } from "../support/stores.ts";
import { idsOf, range, refusal, runModule } from "./support.ts";

const FIELDS = {
  name: "string!",
  n: "int",
  kind: 'enum("a", "b")',
  tags: "[]int",
  text: "string @large",
  unused: "string",
  oid: "int",
};

/** The concept with some fields changed; undefined removes one. */
function release(changes = {}, { above = "", below = "" } = {}) {
  const fields = Object.entries({ ...FIELDS, ...changes }).filter(([, type]) => type);
  const names = fields.map(([name]) => name);
  return `${above}
    concept thing { ${fields.map((field) => field.join(" ")).join("\n")} }
    mutation thing put { args { id string!, ${names.map((name) => `${name} any`)} } insert { accept { id, ${names} } } }
    query thing things { sort "row.id" }
    ${below}`;
}

const ROWS = [
  { id: "1", name: "same", n: 2 ** 53 - 1, kind: "a", tags: [1], text: "long", oid: 7 },
  { id: "2", name: "same", kind: "b", oid: 7 },
];

describe.each(stores)("$name", (store) => {
  async function withRows() {
    const old = await outboxOn(store, { pack: release() });
    await old.callMany("put", ROWS);
    return { old, next: (...changes) => outboxOn(store, { pack: release(...changes), database: old.database }) };
  }

  test.each([
    ["an added field", { extra: "bool" }, { extra: true }],
    ["an added @large field", { extra: "object @large" }, { extra: { a: 1 } }],
    ["int to float", { n: "float" }, { n: 1.5 }],
    ["a wider list", { tags: "[]any" }, { tags: ["x"] }],
    ["a wider enum", { kind: 'enum("a", "b", "c")' }, { kind: "c" }],
    ["enum to string", { kind: "string" }, { kind: "z" }],
    ["a field that every row has made required", { kind: 'enum("a", "b")!' }, { kind: "a" }],
    ["a new type for a field that no row has", { unused: "datetime" }, { unused: "2030-01-01T00:00:00.000Z" }],
  ])("%s keeps the rows, also for a node that still runs", async (_, changes, values) => {
    const { old, next } = await withRows();
    const { call } = await next(changes);
    expect(await old.call("put", { id: "2", name: "same" })).toMatchObject(ROWS[1]);
    await call("put", { id: "3", name: "new", ...values });
    expect(await call("things")).toMatchObject([...ROWS, values]);
  });

  test.each([
    ["a new required field", { extra: "int!" }, {}, /field extra is required, but 2 stored rows.*fill those rows/],
    ["a required @large field", { text: "string! @large" }, {}, /field text is required, but 1 stored row/],
    ["a changed type", { n: "string" }, {}, /field n is stored as int.*add a field with another name/],
    ["a narrower list", { tags: "[]string" }, {}, /field tags is stored as \[\]int/],
    ["dropping @large", { text: "string" }, {}, /field text is stored as string @large/],
    ["another letter case", { n: undefined, N: "int" }, {}, /field n is stored/],
    ["a narrower enum", { kind: 'enum("a")' }, {}, /kind "b", which its enum does not list/],
    [
      "a @unique that rows break",
      {},
      { above: '@unique("name")' },
      /@unique\("name"\) is broken by the stored rows 1 and 2/,
    ],
    ["a @unique on a prefixed column", {}, { above: '@unique("oid")' }, /@unique\("oid"\) is broken/],
  ])("%s is refused with the way forward, and changes nothing", async (_, changes, more, message) => {
    const { old, next } = await withRows();
    const layouts = () => store.query(old.database, "SELECT * FROM memql_concepts ORDER BY id");
    const before = await layouts();
    await expect(next({ added: "int", ...changes }, more)).rejects.toEqual(refusal("incompatibleSchema", message));
    expect(await layouts()).toEqual(before);
    expect(await (await next({ added: "bool" })).call("things")).toMatchObject(ROWS);
  });

  test("a field that no row has can become @large", async () => {
    const { call } = await (await withRows()).next({ unused: "string @large" });
    await call("put", { id: "2", unused: "x" });
    expect(await call("things")).toMatchObject([ROWS[0], { ...ROWS[1], unused: "x" }]);
  });

  test("a field becomes required once a mutation has filled it", async () => {
    const { next } = await withRows();
    await (await next({ extra: "int" })).callMany(
      "put",
      ROWS.map(({ id }) => ({ id, extra: 1 })),
    );
    expect(await (await next({ extra: "int!" })).call("things")).toMatchObject([{ extra: 1 }, { extra: 1 }]);
  });

  test("a removed field keeps its values for the day it returns", async () => {
    const { next } = await withRows();
    const without = await next({ name: undefined, text: undefined });
    expect(Object.keys(await without.call("put", { id: "1", kind: "b" }))).not.toContain("name");
    await without.call("put", { id: "3" });
    await expect(next({ name: "int" })).rejects.toEqual(refusal("incompatibleSchema", "field name is stored"));
    expect(await (await next({ name: "string" })).call("things")).toMatchObject([
      { name: "same", text: "long" },
      {},
      {},
    ]);
  });

  test("a new query sees the stored rows", async () => {
    const { next } = await withRows();
    const { call } = await next({}, { below: 'query thing bees { filter row => row.kind == "b" sort "row.n" }' });
    expect(idsOf(await call("bees"))).toEqual(["2"]);
  });

  test("a @unique key binds older nodes, outlives their restart, and ends with a release that drops it", async () => {
    const { next } = await withRows();
    const twin = { id: "3", name: "twin", kind: "a" };
    await next({}, { above: '@unique("kind")' });
    await expect((await next()).call("put", twin)).rejects.toEqual(refusal("conflict", "another release"));
    expect(await (await next({ extra: "int" })).call("put", twin)).toMatchObject(twin);
  });

  test.each(["engine", "outbound"])("a newer %s format is refused", async (component) => {
    const { old, next } = await withRows();
    await store.query(old.database, `UPDATE memql_formats SET version = 99 WHERE component = '${component}'`);
    await expect(next()).rejects.toEqual(refusal("incompatibleSchema", new RegExp(`${component} format 99.*upgrade`)));
  });

  test("the application's own tables are left alone, and ours all have the prefix", async () => {
    const database = await store.create();
    await store.query(database, "CREATE TABLE thing (id text)");
    await outboxOn(store, { pack: release(), database });
    const sql = {
      sqlite: "SELECT name FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'",
      postgres: "SELECT relname AS name FROM pg_class WHERE relnamespace = 'public'::regnamespace",
    };
    expect((await store.query(database, sql[store.name])).filter(({ name }) => !name.startsWith("memql_"))).toEqual([
      { name: "thing" },
    ]);
  });

  test("nodes with different packs that start together on an empty database all come up", async () => {
    const database = await store.create();
    const nodes = await Promise.all(
      range(6).map((n) => outboxOn(store, { pack: release({ [`own${n}`]: "int" }), database })),
    );
    await Promise.all(nodes.map(({ call }, n) => call("put", { id: `${n}`, name: "x", [`own${n}`]: n })));
    expect(await nodes[0].call("things")).toHaveLength(6);
  });

  test("so do separate processes", async () => {
    const options = await optionsFor(store, { pack: release() });
    const code = (n) => `
      import { readdirSync, writeFileSync } from "node:fs";
      import { setTimeout } from "node:timers/promises";
      import { open } from "memql-outbound";
      writeFileSync("ready-${n}", "");
      while (readdirSync(".").filter((name) => name.startsWith("ready-")).length < 4) await setTimeout(1);
      const outbox = await open(${JSON.stringify(options)});
      await outbox.call("put", { id: "${n}", name: "x" });
      await outbox.close();`;
    const ended = await Promise.all(range(4).map((n) => runModule(code(n), { cwd: options.packs })));
    expect(ended).toEqual(Array(4).fill({ status: 0, stdout: "", stderr: "" }));
    const outbox = await open(options);
    expect(await outbox.call("things").finally(outbox.close)).toHaveLength(4);
  });
});
