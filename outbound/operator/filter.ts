/** Pages of rows by an operator's filter, each read along the one index that suits the filter best. */
import { compileArguments, type Field, MemqlError } from "../../dsl/index.ts";
import { Keyset, type Position, type Where } from "../../engine/calls/keyset.ts";
import { type Op, type Parameter, select } from "../../engine/op.ts";
import type { Stored } from "../../engine/tables/table.ts";
import { type Platform, REQUESTS, requestTable } from "../rows/platform.ts";
import { ERROR_CLASSES, STATUSES, type Status } from "../states.ts";
import type { RowFilter } from "./operations.ts";

/** An index range is counted this far to find the narrowest. */
const COUNTED = 20_000;

const FIELDS: Field[] = [
  { name: "status", type: { kind: "enum", values: [...STATUSES] }, required: false },
  { name: "errorClass", type: { kind: "enum", values: [...ERROR_CLASSES] }, required: false },
  { name: "since", type: { kind: "datetime" }, required: false },
  ...["channel", "destination", "search"].map(
    (name): Field => ({ name, type: { kind: "string" }, required: false, minLength: 1 }),
  ),
];
const checkFields = compileArguments(FIELDS, "filter");

/** A misspelt or blank key is refused: left out, it would widen an action to rows that were not meant. */
export function checkFilter(filter: unknown): RowFilter {
  const checked = checkFields(filter);
  for (const [key, value] of Object.entries(checked)) {
    if (value !== null && !String(value).includes("\0")) continue;
    throw new MemqlError("invalidArgument", `filter: ${key} must be text with no NUL in it, or be left out`);
  }
  return checked;
}

/** `HTTPS://a.example:443/` is `https://a.example`. A path is refused: dropping it would widen an action. */
function spelling(destination: string): string {
  const url = /^https?:/i.test(destination) ? URL.parse(destination) : null;
  if (url === null) return destination;
  if (url.href === `${url.origin}/`) return url.origin;
  throw new MemqlError("invalidArgument", `filter: a destination is an origin alone; write ${url.origin}`);
}

/** The column has one of these values. */
type Test = [column: string, values: string[]];

export interface Search {
  filter: RowFilter;
  /** Used when the filter names no status. */
  statuses?: readonly Status[];
  more?: Where;
}

function testsOf({ filter, statuses }: Search): Test[] {
  const all: [string, string | readonly string[] | undefined][] = [
    ['"errorClass"', filter.errorClass],
    ["status", filter.status ?? statuses],
    ["channel", filter.channel],
    ["memql_destination", filter.destination && spelling(filter.destination)],
  ];
  return all.flatMap(([column, value]): Test[] => (value === undefined ? [] : [[column, [value].flat()]]));
}

const marks = (values: unknown[]): string => values.map(() => "?").join(", ");

function* narrowest(tests: Test[]): Op<Test> {
  let best: Test = tests[0] ?? ["status", [...STATUSES]];
  let fewest = COUNTED;
  for (const test of tests.length > 1 ? tests : []) {
    const [column, values] = test;
    const [row] = yield* select<[number]>(
      `SELECT count(*) FROM (SELECT 1 FROM ${REQUESTS} WHERE ${column} IN (${marks(values)}) LIMIT ?) AS counted`,
      [...values, fewest],
    );
    if (row && row[0] < fewest) [best, fewest] = [test, row[0]];
  }
  return best;
}

function* rangesOf(search: Search): Op<Where[]> {
  const { search: key, since } = search.filter;
  const tests = testsOf(search);
  const leads: Test[] =
    key === undefined
      ? [yield* narrowest(tests)]
      : ["id", '"idempotencyKey"', '"dedupeKey"'].map((name) => [name, [key]]);
  // Joined to '', a column is no longer a candidate for an index.
  const rest = tests
    .filter((test) => test !== leads[0])
    .map(([column, values]): Where => ({ sql: `${column} || '' IN (${marks(values)})`, parameters: values }));
  if (since !== undefined) rest.push({ sql: '"createdAt" >= ?', parameters: [Date.parse(since)] });
  if (search.more) rest.push(search.more);
  const parameters: Parameter[] = rest.flatMap((where) => where.parameters);
  return leads.flatMap(([column, values]) =>
    values.map((value) => ({
      sql: [`${column} = ?`, ...rest.map(({ sql }) => sql)].join(" AND "),
      parameters: [value, ...parameters],
    })),
  );
}

export class Finder {
  readonly keyset: Keyset;
  readonly #sign: number;

  constructor(platform: Platform, direction: "asc" | "desc") {
    const { dialect } = platform.engine.store;
    this.keyset = new Keyset(requestTable(platform), [{ field: "createdAt", direction }], dialect);
    this.#sign = direction === "asc" ? 1 : -1;
  }

  *page(search: Search, after: Position | undefined, limit: number): Op<Stored[]> {
    const found = new Map<number, Stored>();
    for (const range of yield* rangesOf(search)) {
      for (const stored of yield* this.keyset.read(range, after, limit)) found.set(stored.seq, stored);
    }
    const time = ({ row }: Stored): number => Date.parse(row.createdAt as string);
    return [...found.values()].sort((a, b) => this.#sign * (time(a) - time(b) || a.seq - b.seq)).slice(0, limit);
  }
}
