/** Builds statements from the grammar's tree. */
import type { Call, Expression, Statement } from "../ast.ts";
import { grouped, LIMITS } from "../limits.ts";
import { FUNCTIONS } from "../runtime/functions.ts";
import { SyntaxProblem } from "./declarations.ts";
import { buildCall, buildExpression, isWrittenAsCall } from "./expressions.ts";
import type { Tree } from "./match.ts";

/** The call that is the whole of an expression, if there is one. */
function soleCall(expression: Tree): Tree | undefined {
  let tree = expression;
  while (tree.rule !== "call" && ["expression", "operation", "operand"].includes(tree.rule)) {
    if (tree.children.length !== 1) return undefined;
    tree = tree.get(0);
  }
  if (tree.rule !== "call" || (tree.find("kind") === undefined && FUNCTIONS.has(tree.token.text))) return undefined;
  return isWrittenAsCall(tree) || tree.get("arguments").children.length === 0 ? tree : undefined;
}

function action(tree: Tree): Expression | Call {
  const call = soleCall(tree.get("expression"));
  const onError = tree.find("onError");
  if (call !== undefined) return buildCall(call, onError !== undefined);
  if (onError === undefined) return buildExpression(tree.get("expression"));
  throw new SyntaxProblem(onError.at, "on error continue follows only a call; move this into a logic and call that");
}

function conditional(tree: Tree, depth: number): Statement[] {
  const branches = tree.all("branch");
  if (depth + branches.length > LIMITS.treeDepth) {
    throw new SyntaxProblem(tree.at, `more than ${grouped(LIMITS.treeDepth)} ifs are chained here; use a switch`);
  }
  const last = tree.find("block");
  return branches.reduceRight<Statement[]>(
    (otherwise, branch, index) => {
      const condition = buildExpression(branch.get("expression"));
      const body = buildBlock(branch.get("block"), depth + index + 1);
      return [{ kind: "if", at: index === 0 ? tree.at : branch.at, condition, body, otherwise }];
    },
    last === undefined ? [] : buildBlock(last, depth + branches.length),
  );
}

function statement(tree: Tree, depth: number): Statement | Statement[] {
  const { at } = tree;
  switch (tree.rule) {
    case "if":
      return conditional(tree, depth);
    case "for": {
      const list = buildExpression(tree.get("expression"));
      const filter = tree.all("expression")[1];
      const body = buildBlock(tree.get("block"), depth + 1);
      return { kind: "for", at, name: tree.get("name").name, list, condition: filter && buildExpression(filter), body };
    }
    case "switch": {
      const cases = tree.all("case").map((branch) => ({
        values: branch.all("expression").map(buildExpression),
        body: buildBlock(branch.get("block"), depth + 1),
      }));
      const fallback = tree.find("default");
      const otherwise = fallback === undefined ? [] : buildBlock(fallback.get("block"), depth + 1);
      return { kind: "switch", at, subject: buildExpression(tree.get("expression")), cases, otherwise };
    }
    case "bind":
      return { kind: "bind", at, name: tree.get("name").name, value: action(tree.get("action")) };
    case "return": {
      const value = tree.find("action");
      return { kind: "return", at, value: value && action(value) };
    }
    default: {
      const value = action(tree);
      return value.kind === "call" ? value : { kind: "evaluate", at, value };
    }
  }
}

export function buildBlock(tree: Tree, depth = 0): Statement[] {
  return tree.get("statements").children.flatMap((child) => statement(child, depth));
}
