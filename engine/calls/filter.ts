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

/** Admits every row that the filter does; when `exact`, no other. NULL counts as false. */
export interface Condition {
  sql: string;
  parameters: Parameter[];
  exact: boolean;
}

type Translation = (frame: Frame) => Condition;

export const ALWAYS: Condition = { sql: "TRUE", parameters: [], exact: true };
const NEVER: Condition = { sql: "FALSE", parameters: [], exact: true };
const IN_MEMORY: Condition = { sql: "TRUE", parameters: [], exact: false };
const MIRRORED: Record<string, string> = { "==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<=" };

function exactly(sql: string, ...parameters: Parameter[]): Condition {
  return { sql, parameters, exact: true };
}

function join(operator: "AND" | "OR", left: Condition, right: Condition): Condition {
  const neutral = operator === "AND" ? ALWAYS : NEVER;
  if (left === neutral || right === neutral) return left === neutral ? right : left;
  const parameters = [...left.parameters, ...right.parameters];
  return { sql: `(${left.sql} ${operator} ${right.sql})`, parameters, exact: left.exact && right.exact };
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
  return exactly(type === "text" ? `(${name} IS NULL OR ${name} = '')` : `${name} IS NULL`);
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
    return exactly(`(${name} >= ? AND substr(${name}, 1, ?) = ?)`, cell, [...String(cell)].length, cell);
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
  return join("OR", listed, list.some(isBlank) ? blank(column) : NEVER);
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
        return condition === decisive ? decisive : join(operator === "&&" ? "AND" : "OR", condition, second(frame));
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
