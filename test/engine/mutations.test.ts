import { describe, expect, test } from "vitest";
import { outboxOn } from "../support/outbox.ts";
import { stores } from "../support/stores.ts";
import { idsOf, range, refusal } from "./support.ts";

const ARGS = `args { id string, name string, country string, tax string, plan string, notes string, data any,
  seen datetime, score float, visits int, active bool, tags []string }`;
const FIELDS = "accept { id, name, country, tax, plan, notes, data, seen, score, visits, active, tags }";
const pack = `
@unique("country", "tax")
concept customer {
  name string! @maxLength(10)
  country string
  tax string
  plan enum("free", "paid")
  notes string @large
  data any
  seen datetime
  score float
  visits int
  active bool
  tags []string
}
@createOnly("plan")
mutation customer save { ${ARGS} insert { ${FIELDS} } }
mutation customer edit { ${ARGS} update { ${FIELDS} } }
mutation customer tag { args { id string! } update { id: args.id, data: { year: 1, "2030": 2 } } }
query customer customers { sort "row.id" }`;

describe.each(stores)("$name", (store) => {
  test("every type comes back as it was written", async () => {
    const { call } = await outboxOn(store, { pack });
    const values = {
      id: `it's "😀" ?`,
      name: "Ada $1 ?",
      notes: "\uFEFF\0 \\x00 é",
      data: { z: [1, null, "\0"], a: { b: false } },
      score: 0.1 + 0.2,
      visits: -Number.MAX_SAFE_INTEGER,
      active: false,
      tags: [],
    };
    const row = await call("save", { ...values, seen: "0001-02-03T04:05:06.789+01:00" });
    expect(row).toEqual({
      ...values,
      seen: "0001-02-03T03:05:06.789Z",
      createdAt: row.updatedAt,
      updatedAt: row.createdAt,
    });
    const [read] = await call("customers");
    expect(read).toEqual(row);
    expect(Object.keys(read.data)).toEqual(["z", "a"]);
  });

  test("an insert merges: absent keeps, nil clears, and @createOnly stays", async () => {
    const { call } = await outboxOn(store, { pack });
    const first = await call("save", { id: "a", name: "Ada", plan: "free", notes: "n", country: "DE", visits: 1 });
    const merged = await call("save", { id: "a", plan: "paid", notes: null, country: null, score: 2 });
    const { createdAt } = first;
    const expected = {
      id: "a",
      name: "Ada",
      plan: "free",
      visits: 1,
      score: 2,
      createdAt,
      updatedAt: merged.updatedAt,
    };
    expect([merged, ...(await call("customers"))]).toEqual([expected, expected]);
  });

  test("a write that changes nothing leaves updatedAt alone", async () => {
    const { call, database } = await outboxOn(store, { pack });
    const args = { id: "a", name: "Ada", notes: "n", data: { a: [1] }, seen: "2030-01-01T01:00:00+01:00", tax: null };
    const first = await call("save", args);
    await call("save", { name: "Bob" });
    expect(await call("save", args)).toEqual(first);
    await call("tag", { id: "a" });
    await store.query(database, 'UPDATE memql_app__customer SET "updatedAt" = 0');
    expect((await call("tag", { id: "a" })).updatedAt).toBe("1970-01-01T00:00:00.000Z");
  });

  test("an insert without an id makes a new row each time", async () => {
    const { callMany } = await outboxOn(store, { pack });
    expect(new Set(idsOf(await callMany("save", [{ name: "A" }, { name: "A" }]))).size).toBe(2);
  });

  test("a refused write names its cause and leaves nothing", async () => {
    const { call } = await outboxOn(store, { pack });
    const row = await call("save", { id: "a", name: "Ada" });
    for (const [name, args, code, message] of [
      ["edit", { id: "b", name: "Bob" }, "notFound", 'no customer with id "b"'],
      ["edit", { name: "Bob" }, "invalidArgument", "id of the row"],
      ["save", { id: "b" }, "invalidArgument", "needs a value for the field name"],
      ["save", { id: "a", name: null }, "invalidArgument", "nil cannot clear"],
      ["save", { id: "a", name: "far too long" }, "invalidArgument", "at most 10"],
      ["save", { id: "b", name: "B", plan: "gold" }, "invalidArgument", '"free", "paid"'],
      ["save", { id: "a", name: "a\0" }, "invalidArgument", "NUL"],
      ["save", { id: "", name: "B" }, "invalidArgument", "field id"],
      ["save", { id: "x".repeat(513), name: "B" }, "invalidArgument", "at most 512"],
      ["save", { id: "a", nmae: "B" }, "invalidArgument", "did you mean name"],
      ["svae", {}, "unknownName", "did you mean save"],
    ]) {
      await expect(call(name, args)).rejects.toEqual(refusal(code, message));
    }
    expect(await call("customers")).toEqual([row]);
  });

  test("@unique binds inserts and merges, and no row that lacks a part", async () => {
    const { call, callMany } = await outboxOn(store, { pack });
    await call("save", { id: "a", name: "A", country: "DE", tax: "1" });
    await callMany("save", [
      { id: "b", name: "B", country: "DE" },
      { id: "c", name: "C", country: "DE" },
    ]);
    const taken = refusal("conflict", "customer a already has this country and tax");
    await expect(call("save", { id: "d", name: "D", country: "DE", tax: "1" })).rejects.toEqual(taken);
    await expect(call("edit", { id: "b", tax: "1" })).rejects.toEqual(taken);
    await callMany("save", [
      { id: "a", name: "A", tax: "2" },
      { id: "d", name: "D", country: "DE", tax: "1" },
    ]);
    expect((await call("customers")).map(({ tax }) => tax)).toEqual(["2", undefined, undefined, "1"]);
  });

  test("of calls with one id in a shared commit, one that breaks a @unique key fails and leaves nothing", async () => {
    const { call } = await outboxOn(store, { pack });
    await call("save", { id: "a", name: "A", country: "DE", tax: "1" });
    const settled = await Promise.allSettled([
      call("save", { id: "b", name: "refused", country: "DE", tax: "1", notes: "of the refused call" }),
      ...range(40).map(() => call("save", { id: "b", name: "B" })),
    ]);
    expect(settled.map(({ reason }) => reason?.code)).toEqual(["conflict", ...Array(40).fill(undefined)]);
    expect((await call("customers"))[1]).toEqual(settled[1].value);
  });

  test("of racing writers on two nodes, one creates a row and one gets a unique key", async () => {
    const first = await outboxOn(store, { pack });
    const nodes = [first, await outboxOn(store, { pack, database: first.database })];
    const plans = ["free", "paid"];
    const rows = await Promise.all(
      range(20).map((n) => nodes[n % 2].call("save", { id: "a", name: `${n}`, plan: plans[n % 2] })),
    );
    expect(new Set(rows.map(({ plan }) => plan)).size).toBe(1);
    const keyed = await Promise.allSettled(
      range(20).map((n) => nodes[n % 2].call("save", { name: "K", country: "DE", tax: "1" })),
    );
    expect(keyed.flatMap(({ reason }) => reason?.code ?? [])).toEqual(Array(19).fill("conflict"));
  });

  test.each(["__proto__", "constructor", "select", "value", "rowId", "oid", "_rowid_", "xmin", "True"])(
    "a field or a map key named %s is plain data",
    async (field) => {
      const { call, page } = await outboxOn(store, {
        pack: `@unique("${field}") concept thing { ${field} string!, data object }
          mutation thing put { args { id string!, ${field} string, data object } insert { accept { id, ${field}, data } } }
          query thing all { }
          query thing find { args { among []string! } filter row => row.${field} in args.among sort "row.${field}" }`,
      });
      const data = { [field]: { polluted: true } };
      await call("put", { id: "a", [field]: "one", data });
      await call("put", { id: "a", [field]: "two" });
      const { result } = await page("find", { among: ["two"] });
      expect(Object.entries(result[0])).toEqual(expect.arrayContaining([[field, "two"]]));
      expect(JSON.stringify(result[0].data)).toBe(JSON.stringify(data));
      expect(await call("all")).toHaveLength(1);
      expect({}.polluted).toBeUndefined();
    },
  );

  test("arguments are copied when the call is made", async () => {
    const { call } = await outboxOn(store, { pack });
    const args = { id: "a", name: "Ada", tags: ["x"] };
    const saved = call("save", args);
    args.tags.push("y");
    expect((await saved).tags).toEqual(["x"]);
  });
});
