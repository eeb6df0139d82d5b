import { describe, expect, test } from "vitest";
import { LIMITS } from "../../dsl/index.ts";
import { outboxOn } from "../support/outbox.ts";
import { stores } from "../support/stores.ts";
import { allPages, idsOf, range, refusal } from "./support.ts";

const pack = `
concept item { n int, place object, text string @large }
shape item card { row.id, place.city, text }
mutation item add { args { id string!, n int, place object, text string } insert { accept { id, n, place, text } } }
query item newest { }
query item lowest { sort "row.n" paginate 3 }
query item even { filter row => row.n % 2 == 0 sort "row.n" paginate 3 }
query item saying { args { word string! } filter row => row.text.includes(args.word) shape card }
query item above { args { n int! } filter row => row.n > args.n count }
query item evenCount { filter row => row.n % 2 == 0 count }
query item listed { filter row => ${range(400)
  .map((n) => `row.n == ${n * 2}`)
  .join(" || ")} count }
logic sizes {
  all := newest()
  some := lowest()
  return [all.count(), some.count()]
}
logic readOften {
  args { times []int! }
  for time in args.times { newest() }
  return "read"
}`;

describe.each(stores)("$name", (store) => {
  async function withItems(count: number) {
    const outbox = await outboxOn(store, { pack });
    await outbox.callMany(
      "add",
      range(count).map((n) => ({ id: `${n}`, n })),
    );
    return outbox;
  }

  test("by default the newest come first, 50 to a page, and the last page has no cursor", async () => {
    const pages = await allPages(await withItems(100), "newest");
    expect(pages.map((page) => page.length)).toEqual([50, 50]);
    expect(pages.flat().map(({ n }) => n)).toEqual(range(100).reverse());
  });

  test("a cursor skips and repeats nothing while rows are added", async () => {
    const { page, call } = await withItems(6);
    const { cursor } = await page("lowest", {});
    await call("add", { id: "before", n: -1 });
    await call("add", { id: "tied", n: 2 });
    expect(idsOf((await page("lowest", {}, cursor)).result)).toEqual(["tied", "3", "4"]);
  });

  test("a cursor that is not the query's is refused", async () => {
    const { page } = await withItems(6);
    const { cursor } = await page("lowest", {});
    const [tag] = JSON.parse(Buffer.from(cursor, "base64url").toString());
    const altered = Buffer.from(JSON.stringify([tag, "two", 1])).toString("base64url");
    for (const [name, wrong] of [
      ["newest", cursor],
      ["lowest", altered],
      ["lowest", "nonsense"],
      ["lowest", ""],
      ["lowest", 7],
    ]) {
      await expect(page(name, {}, wrong)).rejects.toEqual(refusal("invalidArgument", "cursor is not from this query"));
    }
    await expect(page("add", { id: "a" }, cursor)).rejects.toEqual(refusal("invalidArgument", "not a query"));
  });

  test("count, and filters that SQL cannot answer, see every row", async () => {
    const outbox = await withItems(1200);
    expect(await outbox.call("above", { n: 99 })).toBe(1100);
    expect(await outbox.call("evenCount")).toBe(600);
    expect(await outbox.call("listed")).toBe(400);
    const { result, cursor } = await outbox.page("even", {});
    expect(idsOf([...result, ...(await outbox.page("even", {}, cursor)).result])).toEqual([
      "0",
      "2",
      "4",
      "6",
      "8",
      "10",
    ]);
  });

  test("a shape gives its paths, and a filter may read a @large field", async () => {
    const { call } = await outboxOn(store, { pack });
    await call("add", { id: "a", n: 1, place: { city: "Bonn" }, text: "say hello" });
    await call("add", { id: "b", text: "hello" });
    await call("add", { id: "c", text: "goodbye" });
    expect(await call("saying", { word: "hello" })).toStrictEqual([
      { id: "b", text: "hello" },
      { id: "a", city: "Bonn", text: "say hello" },
    ]);
  });

  test("a body gets all rows or its paginate, and an error past the run's row limit", async () => {
    const { call } = await withItems(LIMITS.rowsPerRun / 20);
    expect(await call("sizes")).toEqual([LIMITS.rowsPerRun / 20, 3]);
    expect(await call("readOften", { times: range(20) })).toBe("read");
    await expect(call("readOften", { times: range(21) })).rejects.toEqual(refusal("limitExceeded", "add paginate"));
  });
});
