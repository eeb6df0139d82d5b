/** The types of binary operators. */
import type { Expression } from "../ast.ts";
import { parseTime, TIME_EXAMPLE } from "../runtime/time.ts";
import { quoted } from "../values.ts";
import { outcomes } from "./assignment.ts";
import type { Inference, Node } from "./expressions.ts";
import { choices } from "./file.ts";
import * as types from "./types.ts";
import { ANY, BOOL, describe, isUnknown, mayBe, NUMBER, STRING, type Type } from "./types.ts";

/** Reports a string that no value of `other` can be compared with. */
function checkLiteral(expression: Expression, other: Type, inference: Inference, isOrdering: boolean): void {
  const type = inference.known(expression);
  if (type.kind !== "string" || !type.literal) return;
  const text = quoted(type.literal);
  if (other.kind === "enum" && !isOrdering && !other.values.includes(type.literal)) {
    inference.file.report(
      expression.at,
      `${text} is not a value of this enum${choices(type.literal, other.values, "it has")}`,
    );
  } else if (other.kind === "datetime" && parseTime(type.literal) === undefined) {
    inference.file.report(expression.at, `${text} is compared with a datetime; write ${TIME_EXAMPLE}`);
  }
}

const isEmptyText = (type: Type): boolean => type.kind === "string" && type.literal === "";

/** Reports an inferred expression that can never equal a value of `other`. */
export function checkEquality(expression: Expression, other: Type, inference: Inference): void {
  const type = inference.known(expression);
  if (!types.fits(type, other) && !isEmptyText(type) && !isEmptyText(other)) {
    const message = `${describe(type)} never equals ${describe(other)}; compare values of one type`;
    inference.file.report(expression.at, message);
  } else for (const outcome of outcomes(expression)) checkLiteral(outcome, other, inference, false);
}

function checkEquals({ left, right }: Node<"binary">, inference: Inference): void {
  if (left.kind === "literal" && right.kind === "literal") return;
  checkEquality(right, inference.known(left), inference);
  checkLiteral(left, inference.known(right), inference, false);
}

function checkOrdering({ left, right, operator, at }: Node<"binary">, inference: Inference): void {
  const [a, b] = [inference.known(left), inference.known(right)];
  checkLiteral(left, b, inference, true);
  checkLiteral(right, a, inference, true);
  if (isEmptyText(a) || isEmptyText(b) || (left.kind === "literal" && right.kind === "literal")) return;
  if ((["number", "string"] as const).some((family) => mayBe(a, family) && mayBe(b, family))) return;
  const fix = a.kind === "bool" ? "; join two comparisons with &&" : "";
  const message = `${operator} takes two numbers, strings or times, and these are ${describe(a)} and ${describe(b)}`;
  inference.file.report(at, message + fix);
}

function checkMembership({ left, right }: Node<"binary">, inference: Inference): void {
  const list = inference.known(right);
  if (!mayBe(list, "list")) {
    const fix = mayBe(list, "string") ? "; for text, write text.includes(part)" : "";
    inference.file.report(right.at, `in needs a list, and this is ${describe(list)}${fix}`);
  } else if (right.kind !== "list") checkEquality(left, types.itemOf(list), inference);
  else if (left.kind !== "literal")
    for (const item of right.items) checkEquality(item, inference.known(left), inference);
}

function inferSum({ left, right, at }: Node<"binary">, inference: Inference): Type | undefined {
  const [a, b] = [inference.infer(left), inference.infer(right)];
  if (isUnknown(a) && isUnknown(b)) return ANY;
  if (mayBe(a, "number") && mayBe(b, "number")) return NUMBER;
  if (mayBe(a, "string") && mayBe(b, "string"))
    return { ...STRING, absent: types.mayBeMissing(a) && types.mayBeMissing(b) };
  const fix = a.kind === "datetime" ? 'move a time with addDuration(time, "P1D")' : "use concat(a, b) to make text";
  const message = `+ takes two numbers or two strings, and these are ${describe(a)} and ${describe(b)}; ${fix}`;
  return inference.file.report(at, message);
}

function inferComparison(expression: Node<"binary">, inference: Inference): Type {
  const { operator } = expression;
  const [a, b] = [inference.infer(expression.left), inference.infer(expression.right)];
  if (a.kind === "datetime" || (operator === "in" ? types.itemOf(b) : b).kind === "datetime")
    expression.temporal = true;
  if (operator === "in") checkMembership(expression, inference);
  else if (operator === "==" || operator === "!=") checkEquals(expression, inference);
  else checkOrdering(expression, inference);
  return BOOL;
}

export function inferBinary(expression: Node<"binary">, inference: Inference): Type | undefined {
  const { operator, left, right } = expression;
  switch (operator) {
    case "&&":
    case "||":
      inference.condition(left);
      return inference.condition(right);
    case "??":
      return types.join(types.present(inference.infer(left)), inference.infer(right));
    case "+":
      return inferSum(expression, inference);
    case "-":
    case "*":
    case "/":
    case "%":
      for (const side of [left, right]) inference.expect(side, NUMBER, operator);
      return NUMBER;
    case "startsWith":
      for (const side of [left, right]) inference.expect(side, STRING, operator);
      return BOOL;
    default:
      return inferComparison(expression, inference);
  }
}
