/** The indexes that a concept's `@unique` keys and declared queries call for. */
import { type Expression, mentions, type Query } from "../../dsl/index.ts";
import { digest, isScalar } from "./columns.ts";
import type { Table } from "./table.ts";

export interface SortKey {
  field: string;
  direction: "asc" | "desc";
}

export interface Index {
  name: string;
  keys: SortKey[];
  unique: boolean;
  /** Rows without the first key are left out, and pay nothing for it. */
  partial: boolean;
}

/** With the 16 fields of a sort and the seq, this keeps within PostgreSQL's 32 columns. */
const LEADING_FIELDS = 15;

export function sortOf(query: Query): SortKey[] {
  return query.sort.length > 0 ? query.sort : [{ field: "createdAt", direction: "desc" }];
}

/** The field, if the expression is `row.field`. */
export function fieldOf(expression: Expression, row: string): string | undefined {
  if (expression.kind !== "member") return undefined;
  return expression.object.kind === "name" && expression.object.name === row ? expression.name.text : undefined;
}

function operands(expression: Expression, operator: "&&" | "||"): Expression[] {
  if (expression.kind !== "binary" || expression.operator !== operator) return [expression];
  return [...operands(expression.left, operator), ...operands(expression.right, operator)];
}

interface Term {
  field: string;
  /** `sometimes` is `in`, or a test that the arguments can switch off. */
  kind: "equal" | "sometimes" | "range";
  /** It can only match rows that have the field. */
  present: boolean;
}

function termOf(conjunct: Expression, query: Query, row: string): Term[] {
  const alternatives = operands(conjunct, "||");
  const [test, ...others] = alternatives.filter((alternative) => mentions(alternative, row));
  if (!test || others.length > 0) return [];
  const equal = alternatives.length > 1 ? "sometimes" : "equal";
  const flag = fieldOf(test, row);
  if (flag) return [{ field: flag, kind: equal, present: true }];
  if (test.kind !== "binary") return [];

  const [own, other] = mentions(test.left, row) ? [test.left, test.right] : [test.right, test.left];
  const field = fieldOf(own, row);
  if (!field || mentions(other, row)) return [];
  const present =
    other.kind === "literal"
      ? other.value !== null && other.value !== ""
      : query.args.some(({ name, required }) => required && name === fieldOf(other, "args"));
  if (test.operator === "==") return [{ field, kind: equal, present }];
  if (test.operator === "in") return [{ field, kind: "sometimes", present: false }];
  return ["<", "<=", ">", ">=", "startsWith"].includes(test.operator) ? [{ field, kind: "range", present: true }] : [];
}

function index(table: Table, keys: SortKey[], unique: boolean, partial: boolean): Index {
  return {
    name: `memql_i_${digest(JSON.stringify([table.concept.id, keys, unique, partial]))}`,
    keys,
    unique,
    partial,
  };
}

function indexesFor(table: Table, query: Query): Index[] {
  const { filter } = query;
  const terms = (
    filter ? operands(filter.body, "&&").flatMap((part) => termOf(part, query, filter.parameter)) : []
  ).filter(({ field }) => isScalar(table.column(field)?.field.type ?? { kind: "any" }));
  const equal = terms.filter(({ kind }) => kind === "equal");
  const pinned = (field: string): boolean => equal.some((term) => term.field === field && term.present);
  if (pinned("id") || table.concept.unique.some((fields) => fields.every(pinned))) return [];

  // An index serves its own order and the reverse, so the first sort key is always stored ascending.
  const sort = query.count ? [] : sortOf(query);
  const order = sort.map(
    ({ field, direction }): SortKey => ({
      field,
      direction: direction === sort[0]?.direction ? "asc" : "desc",
    }),
  );
  const build = (leading: Term[], rest: SortKey[]): Index[] => {
    const fixed = leading.slice(0, LEADING_FIELDS).map(({ field }): SortKey => ({ field, direction: "asc" }));
    const keys = [...fixed, ...rest].filter(
      (key, position, all) => all.findIndex(({ field }) => field === key.field) === position,
    );
    const [first] = leading;
    const partial = first?.present === true && !table.column(first.field)?.field.required;
    return keys.length > 0 ? [index(table, keys, false, partial)] : [];
  };
  return [
    ...build(equal, order),
    ...terms.flatMap((term) => {
      if (term.kind === "sometimes") return term.field === "id" ? [] : build([...equal, term], order);
      return term.kind === "range" && term.field !== sort[0]?.field ? build([...equal, term], []) : [];
    }),
  ];
}

export function indexesOf(table: Table, queries: Query[]): Index[] {
  const unique = table.concept.unique.map((fields) => {
    const keys = fields.map((field): SortKey => ({ field, direction: "asc" }));
    return index(table, keys, true, true);
  });
  const all = [...unique, ...queries.flatMap((query) => indexesFor(table, query))];
  return [...new Map(all.map((entry) => [entry.name, entry])).values()];
}
