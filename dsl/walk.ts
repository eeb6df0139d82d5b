import type { Call, Expression, Statement } from "./ast.ts";

/** The direct children, in source order. */
export function subexpressions(expression: Expression): Expression[] {
  switch (expression.kind) {
    case "literal":
    case "name":
      return [];
    case "list":
      return expression.items;
    case "map":
      return expression.entries.map((entry) => entry.value);
    case "member":
      return [expression.object];
    case "method":
      return [expression.object, ...expression.args];
    case "function":
      return expression.args;
    case "unary":
      return [expression.operand];
    case "binary":
      return [expression.left, expression.right];
    case "conditional":
      return [expression.condition, expression.whenTrue, expression.whenFalse];
    case "lambda":
      return [expression.body];
  }
}

/** Whether `name` occurs free: `x => x` does not mention `x`. */
export function mentions(expression: Expression, name: string): boolean {
  if (expression.kind === "name") return expression.name === name;
  if (expression.kind === "lambda" && expression.parameters.some(({ text }) => text === name)) return false;
  return subexpressions(expression).some((child) => mentions(child, name));
}

/** The statements directly inside it, of every branch. */
export function substatements(statement: Statement): Statement[] {
  switch (statement.kind) {
    case "if":
      return [...statement.body, ...statement.otherwise];
    case "switch":
      return [...statement.cases.flatMap((branch) => branch.body), ...statement.otherwise];
    case "for":
      return statement.body;
    default:
      return [];
  }
}

/** The call that the statement itself makes. */
export function callOf(statement: Statement): Call | undefined {
  if (statement.kind === "call") return statement;
  return "value" in statement && statement.value?.kind === "call" ? statement.value : undefined;
}
