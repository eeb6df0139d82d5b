/** Turns a query's filter into SQL once its arguments are known. What SQL would answer differently is left to memory. */
import {
  compileCondition,
  compileExpression,
  type Expression,
  type Frame,
  isBlank,
  MemqlError,
  mentions,
  parseTime,
  type Scope,
  type Value,
} from "../../dsl/index.ts";
import type { Cell, Parameter } from "../op.ts";
import type { Dialect } from "../store.ts";
import { type FieldColumn, isScalar } from "../tables/columns.ts";
import { fieldOf } from "../tables/indexes.ts";
import type { Table } from "../tables/table.ts";
import type { Where } from "./keyset.ts";

/** Admits every row that the filter does; when `exact`, no other. NULL counts as false. */
export interface Condition extends Where {
  exact: boolean;
}

type Translation = (frame: Frame) => Condition;

export const ALWAYS: Condition = { sql: "TRUE", parameters: [], exact: true };
const NEVER: Condition = { sql: "FALSE", parameters: [], exact: true };
const IN_MEMORY: Condition = { sql: "TRUE", parameters: [], exact: false };
const MOST_PARTS = 8;
const MIRRORED: Record<string, string> = { "==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<=" };

function exactly(sql: string, ...parameters: Parameter[]): Condition {
  return { sql, parameters, exact: true };
}

function both(left: Where, right: Where): Where {
  return {
    sql: `(${left.sql} AND ${right.sql})`,
    parameters: [...left.parameters, ...right.parameters],
    nulls: [...(left.nulls ?? []), ...(right.nulls ?? [])],
  };
}

function and(left: Condition, right: Condition): Condition {
  if (left === ALWAYS || right === ALWAYS) return left === ALWAYS ? right : left;
  const parts = (left.parts ?? [left]).flatMap((one) => (right.parts ?? [right]).map((other) => both(one, other)));
  return inParts({ ...both(left, right), exact: left.exact && right.exact }, parts);
}

function or(left: Condition, right: Condition): Condition {
  if (left === NEVER || right === NEVER) return left === NEVER ? right : left;
  const parameters = [...left.parameters, ...right.parameters];
  return { sql: `(${left.sql} OR ${right.sql})`, parameters, exact: left.exact && right.exact };
}

function inParts(condition: Condition, parts: Where[]): Condition {
  return parts.length > 1 && parts.length <= MOST_PARTS ? { ...condition, parts } : condition;
}

function not(condition: Condition): Condition {
  if (condition === ALWAYS || condition === NEVER) return condition === ALWAYS ? NEVER : ALWAYS;
  return condition.exact ? exactly(`((${condition.sql}) IS NOT TRUE)`, ...condition.parameters) : IN_MEMORY;
}

/** The value as the column holds it; null if no row can match it, and undefined if SQL cannot tell. */
function cellOf(column: FieldColumn, value: Value, temporal: boolean): Cell | undefined {
  const { kind } = column.field.type;
  if (kind === "bool") return typeof value === "boolean" ? column.encode(value) : null;
  if (kind === "int" || kind === "float") return typeof value === "number" ? value : null;
  if (typeof value !== "string") return null;
  if (kind === "datetime") return temporal ? parseTime(value) : undefined;
  return temporal || value.includes("\0") || !value.isWellFormed() ? undefined : value;
}

function blank({ name, type }: FieldColumn): Condition {
  const absent = { ...exactly(`${name} IS NULL`), nulls: [name] };
  if (type !== "text") return absent;
  const empty = exactly(`${name} = ''`);
  return inParts(or(absent, empty), [absent, empty]);
}

/** The texts with a prefix are those from it up to, and without, the prefix with its last character raised by one. */
function prefixed(name: string, prefix: string): Condition {
  const points = Array.from(prefix, (character) => character.codePointAt(0) ?? 0);
  const at = points.findLastIndex((point) => point < 0x10ffff);
  const last = points[at];
  if (last === undefined) return exactly(`${name} >= ?`, prefix);
  // Surrogates are not characters.
  const raised = String.fromCodePoint(last === 0xd7ff ? 0xe000 : last + 1);
  return exactly(`(${name} >= ? AND ${name} < ?)`, prefix, [...prefix].slice(0, at).join("") + raised);
}

function compare(column: FieldColumn, operator: string, value: Value, temporal: boolean): Condition {
  if (operator === "!=") return not(compare(column, "==", value, temporal));
  if (isBlank(value)) return operator === "==" ? blank(column) : NEVER;
  const cell = cellOf(column, value, temporal);
  if (cell === null || cell === undefined) return cell === null ? NEVER : IN_MEMORY;
  const { name, type } = column;
  const mark = typeof cell === "number" && !Number.isInteger(cell) ? "CAST(? AS double precision)" : "?";
  if (operator === "==") return exactly(`${name} = ${mark}`, cell);
  if (operator === "startsWith") {
    if (type !== "text") return column.field.type.kind === "datetime" ? IN_MEMORY : NEVER;
    return prefixed(name, String(cell));
  }
  if (type === "boolean") return NEVER;
  return exactly(type === "text" ? `(${name} ${operator} ? AND ${name} <> '')` : `${name} ${operator} ${mark}`, cell);
}

function among(dialect: Dialect, column: FieldColumn, list: Value, temporal: boolean): Condition {
  if (isBlank(list)) return NEVER;
  if (!Array.isArray(list)) return IN_MEMORY;
  const cells = list.filter((item) => !isBlank(item)).map((item) => cellOf(column, item, temporal));
  // SQLite reads the list as JSON, where a fraction may not come back exactly.
  if (cells.some((cell) => cell === undefined || (typeof cell === "number" && !Number.isInteger(cell))))
    return IN_MEMORY;
  const matchable = cells.filter((cell) => cell !== null && cell !== undefined);
  const listed =
    matchable.length > 0 ? exactly(dialect.oneOf(column.name, column.type), dialect.list(matchable)) : NEVER;
  if (list.some(isBlank)) return or(listed, blank(column));
  // Each value of an enum may stand for much of the table.
  const values = column.field.type.kind === "enum" ? [...new Set(matchable)] : [];
  return inParts(
    listed,
    values.map((value) => exactly(`${column.name} = ?`, value)),
  );
}

/** An error in one part may never be reached for any row, so memory decides. */
function orInMemory(translation: Translation): Translation {
  return (frame) => {
    try {
      return translation(frame);
    } catch (error) {
      if (error instanceof MemqlError && error.code === "runFailed") return IN_MEMORY;
      throw error;
    }
  };
}

export function translateFilter(
  body: Expression,
  row: string,
  scope: Scope,
  table: Table,
  dialect: Dialect,
): Translation {
  const columnOf = (expression: Expression): FieldColumn | undefined => {
    const column = table.column(fieldOf(expression, row) ?? "");
    return column && isScalar(column.field.type) ? column : undefined;
  };

  function translate(expression: Expression): Translation {
    if (!mentions(expression, row)) {
      const holds = compileCondition(expression, scope);
      return orInMemory((frame) => (holds(frame) ? ALWAYS : NEVER));
    }
    const flag = columnOf(expression);
    if (flag?.type === "boolean") return () => compare(flag, "==", true, false);
    if (expression.kind === "unary" && expression.operator === "!") {
      const operand = translate(expression.operand);
      return (frame) => not(operand(frame));
    }
    if (expression.kind !== "binary") return () => IN_MEMORY;

    const { operator, left, right, temporal = false } = expression;
    if (operator === "&&" || operator === "||") {
      const [first, second] = [translate(left), translate(right)];
      const decisive = operator === "&&" ? NEVER : ALWAYS;
      return (frame) => {
        const condition = first(frame);
        return condition === decisive ? decisive : (operator === "&&" ? and : or)(condition, second(frame));
      };
    }
    const straight = columnOf(left) !== undefined;
    const [column, other] = straight ? [columnOf(left), right] : [columnOf(right), left];
    const test = straight && (operator === "in" || operator === "startsWith") ? operator : MIRRORED[operator];
    if (!column || !test || mentions(other, row)) return () => IN_MEMORY;
    const evaluate = compileExpression(other, scope);
    return orInMemory((frame) =>
      test === "in"
        ? among(dialect, column, evaluate(frame), temporal)
        : compare(column, straight ? operator : test, evaluate(frame), temporal),
    );
  }

  return translate(body);
}
