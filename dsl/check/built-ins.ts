/** The types of functions and methods. */
import type { Expression } from "../ast.ts";
import { suggest } from "../nearest.ts";
import { type BuiltIn, FUNCTIONS, type Parameter, usageOf } from "../runtime/functions.ts";
import { isMethodName, METHODS, type Method, type MethodName } from "../runtime/methods.ts";
import { nestedCall } from "../syntax/declarations.ts";
import { adviceFor } from "./advice.ts";
import type { Inference, Node } from "./expressions.ts";
import { choices } from "./file.ts";
import { checkEquality } from "./operators.ts";
import * as types from "./types.ts";
import { ANY, BOOL, describe, listOf, mayBe, NUMBER, orAbsent, STRING, type Type } from "./types.ts";

const TAKES = { number: NUMBER, time: types.DATETIME, list: listOf(ANY) };
const RETURNS: Record<BuiltIn["returns"], Type> = { string: STRING, int: NUMBER, datetime: types.DATETIME, any: ANY };

function checkText(at: number, type: Type, user: string, inference: Inference): void {
  if (type.kind !== "map" && type.kind !== "list") return;
  inference.file.report(at, `${user} needs text, and this is ${describe(type)}; use toJson(…)`);
}

function checkOperand(operand: Expression, { takes, verify }: Parameter, user: string, inference: Inference): void {
  const type =
    takes === "any" || takes === "text" ? inference.infer(operand) : inference.expect(operand, TAKES[takes], user);
  if (takes === "text") checkText(operand.at, type, user, inference);
  const literal = type.kind === "string" && type.literal;
  if (verify && literal) inference.file.verify(operand.at, () => verify(literal));
}

function unknownFunction({ name, args }: Node<"function">, inference: Inference): undefined {
  const { catalog, file } = inference;
  const { text, at } = name;
  const callable = catalog.program.callables.get(text);
  if (callable !== undefined || catalog.named(text, "callable").length > 0 || catalog.isExcused(text)) {
    const named = `every argument of a call has a name; write ${text}(${callable?.args[0]?.name ?? "name"}: value)`;
    return file.report(args[0]?.at ?? at, args.length > 0 ? named : nestedCall(text));
  }
  const advice =
    adviceFor(text) || suggest(text, catalog.names("callable")) || choices(text, FUNCTIONS.keys(), "there are");
  return file.report(at, `there is no function ${text}${advice}`);
}

export function inferFunction(expression: Node<"function">, inference: Inference): Type | undefined {
  const { name, args } = expression;
  const builtIn = FUNCTIONS.get(name.text);
  if (builtIn === undefined) return unknownFunction(expression, inference);
  const { parameters, repeats, returns } = builtIn;
  const least = parameters.filter(({ optional }) => !optional).length;
  if (args.length < least || (args.length > parameters.length && !repeats)) {
    const amount = args.length < least ? "few" : "many";
    inference.file.report(name.at, `${name.text} has too ${amount} arguments; write ${usageOf(name.text)}`);
  }
  for (const [index, operand] of args.entries()) {
    const parameter = parameters[repeats ? 0 : index];
    if (parameter) checkOperand(operand, parameter, name.text, inference);
  }
  return name.text === "error" ? types.NEVER : RETURNS[returns];
}

const TESTS: MethodName[] = ["where", "any", "all", "count", "first", "last", "single"];

/** `each` is what the lambda gives, or else the item. */
function resultOf(name: MethodName, item: Type, each: Type): Type {
  switch (name) {
    case "any":
    case "all":
    case "empty":
    case "includes":
      return BOOL;
    case "count":
    case "sum":
      return NUMBER;
    case "avg":
      return orAbsent(NUMBER);
    case "first":
    case "last":
      return orAbsent(item);
    case "single":
      return item;
    case "min":
    case "max":
      return orAbsent(types.present(each));
    case "select":
      return listOf(each);
    case "groupBy":
      return listOf(types.mapOf(new Map(Object.entries({ key: types.itemOf(listOf(each)), items: listOf(item) }))));
    case "join":
      return STRING;
    default:
      return listOf(item);
  }
}

/** What the lambda gives goes back into it, so its first parameter is known only where every step keeps one type. */
function inferReduce(start: Type, lambda: Node<"lambda">, item: Type, inference: Inference): Type {
  const family = types.familyOf(start);
  const total = family === "number" || family === "string" ? { ...ANY, kind: family } : ANY;
  const step = inference.within(lambda, [total, item], false);
  return mayBe(step, family) || total === ANY ? types.join(start, step) : ANY;
}

function isWellCalled({ name, args }: Node<"method">, method: Method): boolean {
  const lambdas = args.filter((argument) => argument.kind === "lambda");
  if (args.length - lambdas.length !== (method.argument ? 1 : 0)) return false;
  if (lambdas.length > (method.lambda ? 1 : 0) || (method.lambda === "required" && lambdas.length === 0)) return false;
  return lambdas.every(({ parameters }) => parameters.length === (name.text === "reduce" ? 2 : 1));
}

function methodProblem(expression: Node<"method">, receiver: Type): string | undefined {
  const { text } = expression.name;
  if (!isMethodName(text)) {
    return `there is no method ${text}${adviceFor(text) || choices(text, Object.keys(METHODS), "there are")}`;
  }
  const method: Method = METHODS[text];
  if (!isWellCalled(expression, method)) return `write ${method.usage}`;
  const takesText = method.onText !== undefined && expression.args.every(({ kind }) => kind !== "lambda");
  if (mayBe(receiver, "list") || (takesText && mayBe(receiver, "string"))) return undefined;
  return `${text}() needs a list, and this is ${describe(receiver)}`;
}

export function inferMethod(expression: Node<"method">, inference: Inference): Type | undefined {
  const { object, args } = expression;
  const { text: name, at } = expression.name;
  const { errors } = inference.file;
  const receiver = inference.infer(object);
  if (object.kind === "name" && inference.file.errors > errors) return undefined;
  const problem = methodProblem(expression, receiver);
  if (problem !== undefined || !isMethodName(name)) return inference.file.report(at, problem ?? "");
  const item = types.itemOf(receiver);
  const lambda = args.find((argument) => argument.kind === "lambda");
  const plain = args.find((argument) => argument.kind !== "lambda");
  if (plain !== undefined) {
    const given = name === "take" || name === "skip" ? inference.expect(plain, NUMBER, name) : inference.infer(plain);
    if (lambda !== undefined) return inferReduce(given, lambda, item, inference);
    if (name === "includes") checkEquality(plain, item, inference);
  }
  const each = lambda ? inference.within(lambda, [item], TESTS.includes(name)) : item;
  if (name === "join") checkText(at, each, name, inference);
  const isSum = name === "sum" || name === "avg";
  if ((isSum || /^(min|max|orderBy)/.test(name)) && !mayBe(each, "number") && (isSum || !mayBe(each, "string"))) {
    const wanted = isSum ? "numbers" : "numbers, strings or times";
    inference.file.report(
      at,
      `${name} needs ${wanted}, and each item gives ${describe(each)}; write ${name}(x => x.field)`,
    );
  }
  return resultOf(name, item, each);
}
