/** The methods of lists. None changes its list, and an absent list is empty. */
import { kindOf, type Value } from "../values.ts";
import { identity, isBlank } from "./compare.ts";
import { asCondition, asCount, asNumber, asText, countCharacters, exact } from "./operands.ts";
import { contains, orders } from "./operators.ts";
import { fail, type Run, Scale, spend, spendOnSearch, spendOnText, weigh } from "./run.ts";

/** The method's lambda, or else the item itself. */
export type Each = (item: Value, second?: Value) => Value;

export interface Invocation {
  run: Run;
  /** The argument that is not a lambda. */
  argument: Value;
  each: Each;
  hasLambda: boolean;
}

export interface Method {
  /** How it is called, for messages. */
  usage: string;
  argument?: "required";
  lambda?: "required" | "optional";
  onList(list: Value[], invocation: Invocation): Value;
  onText?(text: string, invocation: Invocation): Value;
}

function matching(list: Value[], { each, hasLambda }: Invocation): Value[] {
  return hasLambda ? list.filter((item) => asCondition(each(item))) : list;
}

function matches({ each, hasLambda }: Invocation): (item: Value) => boolean {
  return hasLambda ? (item) => asCondition(each(item)) : () => true;
}

function present(list: Value[], { each, run }: Invocation): Value[] {
  spend(run, list.length);
  return list.map((item) => each(item)).filter((value) => !isBlank(value));
}

function total(values: Value[], user: string): number {
  return values.reduce<number>((sum, value) => exact(sum + asNumber(value, user)), 0);
}

function rank(a: Value, b: Value, run: Run): number {
  spend(run, 1);
  if (isBlank(a) || isBlank(b)) return Number(!isBlank(a)) - Number(!isBlank(b));
  const result = orders(a, b, run);
  if (Number.isNaN(result)) fail(`${kindOf(a)} and ${kindOf(b)} have no order; use only numbers or only strings`);
  return result;
}

function extreme(list: Value[], invocation: Invocation, sign: number): Value {
  const values = present(list, invocation);
  return values.reduce((best, value) => (sign * rank(value, best, invocation.run) > 0 ? value : best), values[0]);
}

function sorted(list: Value[], { each, run }: Invocation, sign: number): Value[] {
  return list
    .map((item) => ({ item, key: each(item) }))
    .sort((a, b) => sign * rank(a.key, b.key, run))
    .map(({ item }) => item);
}

function groups(list: Value[], { each, run }: Invocation): { key: Value; items: Value[] }[] {
  const found = new Map<string, { key: Value; items: Value[] }>();
  for (const item of list) {
    const key = each(item) ?? null;
    const name = identity(weigh(run, key));
    // V8 hashes a long string by its length alone, so many long keys of one length would collide.
    spend(run, 8 + (name.length >> 4) * (name.length > 16_000 ? found.size + 1 : 1));
    found.getOrInsert(name, { key, items: [] }).items.push(item);
  }
  return [...found.values()];
}

function sliced(list: Value[], run: Run): Value[] {
  spend(run, list.length);
  return list;
}

function select(list: Value[], { each, run }: Invocation): Value[] {
  const scale = new Scale();
  scale.addCollection(list.length, 0);
  const results = list.map((item) => {
    const result = each(item) ?? null;
    scale.add(result, 1);
    return result;
  });
  spend(run, scale.steps);
  return results;
}

function join(list: Value[], { argument, run }: Invocation): string {
  const separator = asText(argument, "join");
  const parts = sliced(list, run).map((item) => asText(item, "join"));
  const length = parts.reduce((sum, part) => sum + part.length, separator.length * Math.max(0, parts.length - 1));
  spendOnText(run, length);
  return parts.join(separator);
}

export const METHODS = {
  where: { usage: "where(x => condition)", lambda: "required", onList: matching },
  select: { usage: "select(x => value)", lambda: "required", onList: select },
  any: { usage: "any(x => condition)", lambda: "optional", onList: (list, call) => list.some(matches(call)) },
  all: { usage: "all(x => condition)", lambda: "required", onList: (list, call) => list.every(matches(call)) },
  count: {
    usage: "count() or count(x => condition)",
    lambda: "optional",
    onList: (list, call) => matching(list, call).length,
    onText: (text, { run }) => {
      spendOnText(run, text.length);
      return countCharacters(text);
    },
  },
  empty: { usage: "empty()", onList: (list) => list.length === 0, onText: (text) => text === "" },
  first: { usage: "first() or first(x => condition)", lambda: "optional", onList: (l, call) => l.find(matches(call)) },
  last: { usage: "last() or last(x => condition)", lambda: "optional", onList: (l, call) => l.findLast(matches(call)) },
  single: {
    usage: "single() or single(x => condition)",
    lambda: "optional",
    onList: (list, call) => {
      const found = matching(list, call);
      return found.length === 1 ? found[0] : fail(`single() found ${found.length} items; first() takes any number`);
    },
  },
  sum: { usage: "sum() or sum(x => number)", lambda: "optional", onList: (l, call) => total(present(l, call), "sum") },
  min: { usage: "min() or min(x => value)", lambda: "optional", onList: (list, call) => extreme(list, call, -1) },
  max: { usage: "max() or max(x => value)", lambda: "optional", onList: (list, call) => extreme(list, call, 1) },
  avg: {
    usage: "avg() or avg(x => number)",
    lambda: "optional",
    onList: (list, call) => {
      const values = present(list, call);
      return values.length === 0 ? undefined : total(values, "avg") / values.length;
    },
  },
  distinct: {
    usage: "distinct() or distinct(x => key)",
    lambda: "optional",
    onList: (list, call) => groups(list, call).map(({ items }) => items[0]),
  },
  take: {
    usage: "take(count)",
    argument: "required",
    onList: (list, { argument, run }) => sliced(list.slice(0, asCount(argument, "take")), run),
  },
  skip: {
    usage: "skip(count)",
    argument: "required",
    onList: (list, { argument, run }) => sliced(list.slice(asCount(argument, "skip")), run),
  },
  orderBy: { usage: "orderBy(x => key)", lambda: "optional", onList: (list, call) => sorted(list, call, 1) },
  orderByDesc: { usage: "orderByDesc(x => key)", lambda: "optional", onList: (list, call) => sorted(list, call, -1) },
  groupBy: { usage: "groupBy(x => key)", lambda: "required", onList: (l, call) => weigh(call.run, groups(l, call)) },
  reduce: {
    usage: "reduce(start, (total, x) => next)",
    argument: "required",
    lambda: "required",
    onList: (list, { argument, each }) => list.reduce((result, item) => each(result, item), argument),
  },
  includes: {
    usage: "includes(value)",
    argument: "required",
    onList: (list, { argument, run }) => contains(list, argument, run),
    onText: (text, { argument, run }) => {
      const part = asText(argument, "includes");
      spendOnSearch(run, text, part);
      return part !== "" && text.includes(part);
    },
  },
  join: { usage: 'join(", ")', argument: "required", onList: join },
} satisfies Record<string, Method>;

export type MethodName = keyof typeof METHODS;

export function isMethodName(name: string): name is MethodName {
  return Object.hasOwn(METHODS, name);
}
