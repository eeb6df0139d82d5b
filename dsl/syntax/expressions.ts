/** Builds expressions and calls from the grammar's tree. */
import type { BinaryOperator, Call, Entry, Expression } from "../ast.ts";
import { grouped, LIMITS } from "../limits.ts";
import { FUNCTIONS, usageOf } from "../runtime/functions.ts";
import { subexpressions } from "../walk.ts";
import { nestedCall, SyntaxProblem } from "./declarations.ts";
import type { Tree } from "./match.ts";

const LOOSEST_FIRST: BinaryOperator[][] = [
  ["||"],
  ["&&"],
  ["==", "!=", "<", "<=", ">", ">=", "in", "startsWith"],
  ["??"],
  ["+", "-"],
  ["*", "/", "%"],
];
const OPERATORS = new Map<string, { operator: BinaryOperator; level: number }>(
  LOOSEST_FIRST.flatMap((operators, level) => operators.map((operator) => [operator, { operator, level }] as const)),
);
export const CONSTANTS = new Map<string, boolean | null>([
  ["true", true],
  ["false", false],
  ["nil", null],
]);

export const TOO_DEEP = `more than ${grouped(LIMITS.treeDepth)} operations are chained here; bind a part to a name first`;

/** Everything after the parser walks expressions by recursion, so their depth is bounded here, without any. */
export function buildExpression(tree: Tree): Expression {
  const root = expression(tree);
  let level = [root];
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > LIMITS.treeDepth) throw new SyntaxProblem(tree.at, TOO_DEEP);
    level = level.flatMap(subexpressions);
  }
  return root;
}

export function buildEntry(tree: Tree, value = buildExpression): Entry {
  return { key: tree.get(0).name, value: value(tree.get("expression")) };
}

/** Whether `name(…)` is written as a call, and not as a function: with its kind, or with named arguments. */
export function isWrittenAsCall(call: Tree): boolean {
  return call.find("kind") !== undefined || call.get("arguments").find("entry") !== undefined;
}

export function buildCall(tree: Tree, continueOnError: boolean): Call {
  const { name } = tree.get("name");
  const unnamed = tree.get("arguments").find("expression");
  if (unnamed !== undefined) {
    throw new SyntaxProblem(unnamed.at, `every argument of a call has a name; write ${name.text}(name: value)`);
  }
  const args = tree.get("arguments").children.map((entry) => buildEntry(entry));
  return { kind: "call", at: tree.at, prefix: tree.find("kind")?.name, name, args, continueOnError };
}

function expression(tree: Tree): Expression {
  const lambda = tree.find("lambda");
  if (lambda !== undefined) {
    const parameters = lambda.all("name").map(({ name }) => name);
    return { kind: "lambda", at: tree.at, parameters, body: expression(lambda.get("expression")) };
  }
  let result = operation(tree.get(-1));
  for (let i = tree.children.length - 3; i >= 0; i -= 2) {
    const [condition, whenTrue] = [operation(tree.get(i)), expression(tree.get(i + 1))];
    result = { kind: "conditional", at: tree.get(i).at, condition, whenTrue, whenFalse: result };
  }
  return result;
}

/** Precedence climbing. A binary expression's place is its operator's. */
function operation(tree: Tree): Expression {
  let next = 0;
  const climb = (least: number): Expression => {
    let left = operand(tree.get(next++));
    for (;;) {
      const sign = tree.children[next]?.token;
      const found = sign && OPERATORS.get(sign.text);
      if (sign === undefined || found === undefined || found.level < least) return left;
      next++;
      left = { kind: "binary", at: sign.at, operator: found.operator, left, right: climb(found.level + 1) };
    }
  };
  return climb(0);
}

function operand(tree: Tree): Expression {
  const signs = tree.all("sign");
  let result = tree.all("access").reduce(access, primary(tree.get(signs.length)));
  for (const { token, at } of signs.reverse()) {
    if (token.text === "-" && result.kind === "literal" && typeof result.value === "number") {
      result = { kind: "literal", at, value: 0 - result.value };
    } else result = { kind: "unary", at, operator: token.text === "!" ? "!" : "-", operand: result };
  }
  return result;
}

function access(object: Expression, tree: Tree): Expression {
  const { name } = tree.get(0);
  const args = tree.find("arguments");
  if (args === undefined) return { kind: "member", at: object.at, object, name, optional: tree.token.text === ".?" };
  const named = args.find("entry");
  if (named !== undefined) {
    throw new SyntaxProblem(named.at, "a method's arguments have no names, and a call has nothing before its name");
  }
  return { kind: "method", at: object.at, object, name, args: args.children.map(expression) };
}

function primary(tree: Tree): Expression {
  const { at, text } = tree.token;
  switch (tree.rule) {
    case "string":
      return { kind: "literal", at, value: text };
    case "number":
      return { kind: "literal", at, value: Number(text) };
    case "name": {
      const value = CONSTANTS.get(text);
      return value === undefined ? { kind: "name", at, name: text } : { kind: "literal", at, value };
    }
    case "list":
      return { kind: "list", at, items: tree.children.map(expression) };
    case "map":
      return { kind: "map", at, entries: tree.children.map((entry) => buildEntry(entry, expression)) };
    case "call": {
      const { name } = tree.get("name");
      if (isWrittenAsCall(tree)) throw new SyntaxProblem(at, misplacedCall(name.text));
      return { kind: "function", at, name, args: tree.get("arguments").children.map(expression) };
    }
    default:
      return expression(tree);
  }
}

function misplacedCall(name: string): string {
  return FUNCTIONS.has(name) ? `a function's arguments have no names; write ${usageOf(name)}` : nestedCall(name);
}
