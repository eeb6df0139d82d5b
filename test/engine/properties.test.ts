import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { outboxOn } from "../support/outbox.ts";
import { stores } from "../support/stores.ts";
import { allPages, idsOf } from "./support.ts";

const SEED = Number(process.env.MEMQL_TEST_SEED ?? 20260104);
const TIMES = ["2030-01-01T00:00:00Z", "2030-01-01T01:00:00+01:00", "2030-01-01T00:00:00.001Z", "1969-12-31T00:00:00Z"];
const VALUES = {
  s: [
    "",
    " ",
    "a",
    "A",
    "ab",
    "a%",
    "a_",
    "b",
    "é",
    "\uD7FF",
    "\uE000",
    "😀",
    "a\u{10FFFF}b",
    "\u{10FFFF}",
    "1",
    TIMES[0],
  ],
  e: ["x", "y", "z"],
  i: [0, 1, -1, 2, 2 ** 53 - 1],
  f: [0, 1, -1.5, 0.1, 0.1 + 0.2, 1e-7, 2 ** 53 - 1],
  b: [true, false],
  t: TIMES,
};
const TYPES = 's string, e enum("x", "y", "z"), i int, f float, b bool, t datetime';
const FIELDS = Object.keys(VALUES);

const rowArbitrary = fc.record(Object.fromEntries(FIELDS.map((field) => [field, fc.constantFrom(...VALUES[field])])), {
  requiredKeys: [],
  noNullPrototype: true,
});
const scalar = fc.constantFrom(...Object.values(VALUES).flat(), null, "a\0", "2030");
const near = (field) => fc.oneof({ weight: 4, arbitrary: fc.constantFrom(...VALUES[field]) }, scalar);
const argsArbitrary = fc.record(
  Object.fromEntries(
    FIELDS.flatMap((field) => [
      [field, near(field)],
      [`${field}s`, fc.array(near(field), { maxLength: 4 })],
    ]),
  ),
  { requiredKeys: FIELDS.map((field) => `${field}s`), noNullPrototype: true },
);
const ARGS = FIELDS.map((field) => `${field} any, ${field}s any`).join(", ");

const comparison = fc.constantFrom(...FIELDS).chain((field) => {
  const operator = fc.constantFrom("==", "!=", ...(field === "b" ? [] : ["<", "<=", ">", ">="]));
  return fc.oneof(
    operator.map((test) => `row.${field} ${test} args.${field}`),
    operator.map((test) => `args.${field} ${test} row.${field}`),
    fc.constantFrom(`row.${field} in args.${field}s`, `row.${field} == nil`, `args.${field} == nil`),
  );
});
const others = fc.constantFrom(
  "row.b",
  "row.s startsWith args.s",
  "row.e startsWith args.s",
  "row.t startsWith args.t",
  "row.i < row.f",
  "row.i >= args.f",
  "row.s == row.t",
  "(row.i ?? 0) % 2 == 0",
);
const { filter } = fc.letrec((tie) => ({
  filter: fc.oneof(
    { maxDepth: 3 },
    comparison,
    others,
    tie("filter").map((inner) => `!(${inner})`),
    fc.tuple(tie("filter"), fc.constantFrom("&&", "||"), tie("filter")).map((parts) => `(${parts.join(" ")})`),
  ),
}));
const sort = fc.uniqueArray(fc.tuple(fc.constantFrom(...FIELDS), fc.constantFrom("asc", "desc")), {
  maxLength: 3,
  selector: ([field]) => field,
});

const rows = (await fc.sample(rowArbitrary, { seed: SEED, numRuns: 60 })).map((row, n) => ({ id: `${n}`, ...row }));
const queries = await fc.sample(
  fc.record({
    filter,
    sort,
    size: fc.integer({ min: 4, max: 20 }),
    calls: fc.array(argsArbitrary, { minLength: 3, maxLength: 3 }),
  }),
  { seed: SEED, numRuns: 100 },
);

const pack = `
concept thing { ${TYPES} }
mutation thing put { args { id string!, ${TYPES} } insert { accept { id, ${FIELDS} } } }
query thing everything { sort "row.createdAt" }
${queries
  .map(({ filter, sort, size }, n) => {
    const clauses = `args { ${ARGS} }\n filter row => ${filter}\n`;
    const order = sort.length > 0 ? `sort ${sort.flat().map((word) => `"${word}"`)}\n` : "";
    return `query thing page${n} { ${clauses} ${order} paginate ${size} }
      query thing count${n} { ${clauses} count }
      logic memory${n} { args { ${ARGS} }\n all := everything()\n return all.where(row => ${filter}) }`;
  })
  .join("\n")}`;

/** Absent first, text by its UTF-8 bytes, and ties in the order of writing, in the last key's direction. */
function sorted(found, keys) {
  const compare = (a, b) => {
    if (a === undefined || b === undefined) return Number(a !== undefined) - Number(b !== undefined);
    return typeof a === "string" ? Buffer.compare(Buffer.from(a), Buffer.from(b)) : a - b;
  };
  const signed = (order, direction) => (direction === "asc" ? order : -order);
  return found.toSorted(
    (a, b) =>
      keys.map(([field, direction]) => signed(compare(a[field], b[field]), direction)).find(Boolean) ??
      signed(a.id - b.id, keys.at(-1)?.[1]),
  );
}

describe.each(stores)("$name", (store) => {
  test(`filters, sorts, pages and counts give the rows that memory gives (seed ${SEED})`, async () => {
    const outbox = await outboxOn(store, { pack });
    await outbox.callMany("put", rows);
    let selective = 0;
    for (const [n, { filter, sort, calls }] of queries.entries()) {
      for (const args of calls) {
        const expected = idsOf(sorted(await outbox.call(`memory${n}`, args), sort));
        const about = JSON.stringify({ filter, sort, args });
        expect(idsOf((await allPages(outbox, `page${n}`, args)).flat()), about).toEqual(expected);
        expect(await outbox.call(`count${n}`, args), about).toBe(expected.length);
        if (expected.length > 0 && expected.length < rows.length) selective++;
      }
    }
    expect(selective).toBeGreaterThan(queries.length);
  }, 180_000);
});
