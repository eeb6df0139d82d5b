import { describe, expect, test } from "vitest";
import { LIMITS } from "../../dsl/index.ts";
import { outboxOn } from "../support/outbox.ts";
import { stores } from "../support/stores.ts";

const NOTES = `
concept note { text string }
mutation note write { args { id string!, text string }\ninsert { args.id, args.text } }
query note notes { sort "id" }
logic writeThenFail { write(id: "lost")\nerror("no") }
`;
const logic = (body: string) => `${NOTES}logic test {\nargs { x any }\n${body}\n}`;
const WRITTEN = "all := notes()\nreturn all.select(n => n.id)";

describe.each(stores)("$name", (store) => {
  const running = (pack: string) => outboxOn(store, { pack });

  test.each([
    ["", null],
    ["return", null],
    ["a := args.x + 1\nb := a * 2\nreturn [a, b]", [3, 6]],
    ['if args.x == 1 { return "a" } else if args.x == 2 { return "b" } else { return "c" }', "b"],
    ["if false {\n  a := 1\n}\nelse {\n  b := 2\n}\nreturn [a, b]", [null, 2]],
    [
      'switch args.x {\n case 1, 2 { a := "low" }\n case args.x { a := "again" }\n default { a := "other" }\n}\nreturn a',
      "low",
    ],
    ["switch args.x { case 1 { return 1 } default { return 0 } }", 0],
    ["for n in [1, 2, 3] if n > args.x { return n }", 3],
    ["for n in args.x.?none { return 1 }\nreturn 0", 0],
    [`for a in ["a", "b"] { for n in [1, 2] { write(id: concat(a, n)) } }\n${WRITTEN}`, ["a1", "a2", "b1", "b2"]],
    [`for n in [1, 2] { if n == 1 { a := "x" }\nwrite(id: concat(n, a)) }\n${WRITTEN}`, ["1x", "2"]],
    ["for n in [1] { a := n }\nif false { a := 2\nn := 3 }\nreturn [a, n]", [null, null]],
    ["if true { for n in [1] { a := n } } else { a := 2 }\nreturn a", null],
    [`write(id: "kept")\nlogic writeThenFail() on error continue\n${WRITTEN}`, ["kept"]],
    ['a := writeThenFail()\n  on error continue\nreturn a ?? "absent"', "absent"],
    ['row := mutation write(id: "a")\nreturn row.createdAt == now', true],
    ["count := [1, 2]\n  .where(query => query > 1)\n  .count()\nreturn count", 1],
  ])("%j", async (body, result) => {
    const outbox = await running(logic(body));
    expect(await outbox.call("test", { x: 2 })).toEqual(result);
  });

  test("error() names its place and undoes the whole run", async () => {
    const outbox = await running(logic('write(id: "a")\nwriteThenFail()'));
    await expect(outbox.call("test", {})).rejects.toThrow(/app\.memql:7:1: no$/);
    expect(await outbox.call("notes", {})).toEqual([]);
  });

  test("a runaway loop ends at the step limit, even under on error continue, and the next call works", async () => {
    const spin = "logic spin { args { l []int }\nfor a in args.l { for b in args.l { for c in args.l { } } } }";
    const outbox = await running(`${logic("spin(l: args.x) on error continue")}\n${spin}`);
    await expect(outbox.call("test", { x: Array(1000).fill(1) })).rejects.toMatchObject({ code: "limitExceeded" });
    expect(await outbox.call("test", { x: [1] })).toBeNull();
  });

  test("a run reads rows up to its limit, and fails on one more", async () => {
    const outbox = await running(logic('for n in args.x { notes() }\nreturn "read"'));
    const rows = 1000;
    await outbox.callMany(
      "write",
      Array.from({ length: rows }, (_, id) => ({ id: `${id}` })),
    );
    const rounds = Array(LIMITS.rowsPerRun / rows).fill(0);
    expect(await outbox.call("test", { x: rounds })).toBe("read");
    await outbox.call("write", { id: "one more" });
    await expect(outbox.call("test", { x: rounds })).rejects.toThrow(/read more than 100,?000 rows/);
  });

  test("the deepest program that passes the checker also runs", async () => {
    const inBranch = (count: number, body: string) => `${"if false { } else ".repeat(count)}{ ${body} }`;
    const bodies = Array.from({ length: LIMITS.callDepth }, (_, depth) => `return f${depth - 1}()`);
    bodies[0] = inBranch(LIMITS.treeDepth, `return 0${" + 1".repeat(LIMITS.treeDepth)}`);
    bodies[1] = inBranch(LIMITS.treeDepth, bodies[1]);
    const outbox = await running(bodies.map((body, depth) => `logic f${depth} { ${body} }`).join("\n"));
    expect(await outbox.call(`f${LIMITS.callDepth - 1}`, {})).toBe(LIMITS.treeDepth);
  });

  test.each([LIMITS.chainDepth, LIMITS.chainDepth + 1])("a chain of %i automation runs", async (length) => {
    const outbox = await running(`
      concept link { n int! }
      mutation link add { args { n int! }\ninsert { args.n } }
      query link links { count }
      @trigger(event="node.created", concept="v1:app:link")
      @filter(row => row.n < ${length})
      automation next { args { n int! }\nadd(n: args.n + 1) }`);
    await outbox.call("add", { n: 0 });
    await outbox.drain();
    expect(await outbox.call("links")).toBe(1 + LIMITS.chainDepth);
  });

  test("@unique binds only rows that have all its fields", async () => {
    const outbox = await running(`
      @unique("a", "b")
      concept pair { a int, b int }
      mutation pair add { args { a int, b int }\ninsert { accept { a, b } } }`);
    await outbox.callMany("add", [{ a: 1 }, { a: 1 }, { a: 1, b: 1 }, { a: 1, b: 2 }]);
    await expect(outbox.call("add", { a: 1, b: 2 })).rejects.toMatchObject({ code: "conflict" });
  });
});
