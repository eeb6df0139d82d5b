/** Whether an expression can go into a field or an argument. */
import type { Expression } from "../ast.ts";
import type { Field } from "../program.ts";
import { problemWith } from "../runtime/fields.ts";
import type { Inference } from "./expressions.ts";
import { describe, fits, type Type, typeOf } from "./types.ts";

/** The expressions whose value may become the whole one's: `a ? "x" : b ?? "y"` has three. */
export function outcomes(expression: Expression): Expression[] {
  if (expression.kind === "conditional") return [expression.whenTrue, expression.whenFalse].flatMap(outcomes);
  if (expression.kind !== "binary" || expression.operator !== "??") return [expression];
  return [expression.left, expression.right].flatMap(outcomes);
}

function conversion(given: Type, wanted: Type): string {
  if (wanted.kind === "string")
    return given.kind === "map" || given.kind === "list" ? "use toJson(…)" : "use toString(…)";
  return wanted.kind === "list" && fits(given, wanted.item)
    ? "put it in [ ]"
    : "change the value, or the declared type";
}

function problemOf(value: Expression, given: Type, field: Field, subject: string): string | undefined {
  const wanted = typeOf(field.type);
  if (given.kind === "none" && given.nil && field.required)
    return `${subject} is required, so it cannot be nil; give it a value`;
  if (!fits(given, wanted)) {
    return `${subject} must be ${describe(wanted)}, and this is ${describe(given)}; ${conversion(given, wanted)}`;
  }
  if (value.kind === "literal") return problemWith(field, subject, value.value);
  return given.kind === "string" ? problemWith(field, subject, given.literal) : undefined;
}

/** The expression has been inferred already. */
export function checkAssignment(expression: Expression, field: Field, subject: string, inference: Inference): void {
  for (const value of outcomes(expression)) {
    if (value.kind === "list" && field.type.kind === "list") {
      const item: Field = { name: field.name, type: field.type.item, required: field.type.item.kind !== "any" };
      for (const part of value.items) checkAssignment(part, item, `an item of ${subject}`, inference);
      continue;
    }
    const problem = problemOf(value, inference.known(value), field, subject);
    if (problem !== undefined) inference.file.report(value.at, problem);
  }
}
