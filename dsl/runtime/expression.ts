/** Compiles a checked expression to closures. */
import type { Entry, Expression, Offset } from "../ast.ts";
import { getKey, inKeyOrder, isMap, kindOf, setKey, type Value, type ValueMap } from "../values.ts";
import { subexpressions } from "../walk.ts";
import { FUNCTIONS } from "./functions.ts";
import { type Each, isMethodName, METHODS, type Method } from "./methods.ts";
import { asCondition, asList, asNumber } from "./operands.ts";
import { OPERATIONS, TEMPORAL_OPERATIONS } from "./operators.ts";
import { type Evaluator, Fault, type Frame, type Run, spend, weigh } from "./run.ts";
import type { Scope } from "./scope.ts";
import { rememberKeys } from "./written-keys.ts";

type Node<Kind> = Extract<Expression, { kind: Kind }>;

/** An expression this small is paid for by its statement's step. */
const FREE_NODES = 4;

export function compileExpression(expression: Expression, scope: Scope): Evaluator {
  return paid(compile(expression, scope), expression, scope);
}

export function compileCondition(expression: Expression, scope: Scope): Evaluator<boolean> {
  return paid(condition(expression, scope), expression, scope);
}

/** A lambda's body is left out: it is paid for each time it runs. */
function countNodes(expression: Expression): number {
  if (expression.kind === "lambda") return 1;
  return subexpressions(expression).reduce((count, child) => count + countNodes(child), 1);
}

function paid<Result>(evaluate: Evaluator<Result>, expression: Expression, scope: Scope): Evaluator<Result> {
  const steps = countNodes(expression);
  if (steps <= FREE_NODES) return evaluate;
  return placed(scope, expression.at, (frame) => {
    spend(frame.run, steps);
    return evaluate(frame);
  });
}

function placed<Result>(scope: Scope, at: Offset, evaluate: Evaluator<Result>): Evaluator<Result> {
  return (frame) => {
    try {
      return evaluate(frame);
    } catch (error) {
      throw scope.place(error, at);
    }
  };
}

function failure(scope: Scope, at: Offset, message: string): unknown {
  return scope.place(new Fault("runFailed", message), at);
}

function compile(expression: Expression, scope: Scope): Evaluator {
  switch (expression.kind) {
    case "literal": {
      const { value } = expression;
      return () => value;
    }
    case "name": {
      if (expression.name === "now") return (frame) => frame.run.now;
      const slot = scope.resolve(expression.name);
      return (frame) => frame.slots[slot];
    }
    case "list": {
      const items = expression.items.map((item) => compile(item, scope));
      const build: Evaluator = (frame) => items.map((item) => item(frame) ?? null);
      return placed(scope, expression.at, (frame) => weigh(frame.run, build(frame)));
    }
    case "map":
      return placed(scope, expression.at, map(expression.entries, scope));
    case "member":
      return member(expression, scope);
    case "method":
      return placed(scope, expression.name.at, method(expression, scope));
    case "function":
      return placed(scope, expression.at, builtIn(expression, scope));
    case "unary": {
      if (expression.operator === "!") {
        const test = condition(expression.operand, scope);
        return (frame) => !test(frame);
      }
      const operand = compile(expression.operand, scope);
      return placed(scope, expression.at, (frame) => 0 - asNumber(operand(frame), "-"));
    }
    case "binary":
      return binary(expression, scope);
    case "conditional": {
      const test = condition(expression.condition, scope);
      const whenTrue = compile(expression.whenTrue, scope);
      const whenFalse = compile(expression.whenFalse, scope);
      return (frame) => (test(frame) ? whenTrue(frame) : whenFalse(frame));
    }
    case "lambda":
      throw failure(scope, expression.at, "a lambda can only be the argument of a method");
  }
}

function condition(expression: Expression, scope: Scope): Evaluator<boolean> {
  const evaluate = compile(expression, scope);
  return placed(scope, expression.at, (frame) => asCondition(evaluate(frame)));
}

function map(written: Entry[], scope: Scope): Evaluator {
  const keys = written.map(({ key }) => key.text);
  const entries = written.map(({ key, value }) => ({ key: key.text, evaluate: compile(value, scope) }));
  return (frame) => {
    const result: ValueMap = {};
    let isWhole = true;
    for (const { key, evaluate } of entries) {
      const value = evaluate(frame);
      if (value === undefined) isWhole = false;
      else setKey(result, key, value);
    }
    if (!isWhole) rememberKeys(result, keys);
    return inKeyOrder(weigh(frame.run, result), keys);
  };
}

function member({ object, name, optional }: Node<"member">, scope: Scope): Evaluator {
  const evaluate = compile(object, scope);
  const key = name.text;
  return (frame) => {
    const value = evaluate(frame);
    if (isMap(value)) return getKey(value, key);
    if (optional || value === undefined || value === null || value === "") return undefined;
    throw failure(scope, name.at, `.${key} needs a map, and this is ${kindOf(value)}; .?${key} gives absent instead`);
  };
}

function builtIn({ name, args }: Node<"function">, scope: Scope): Evaluator {
  const found = FUNCTIONS.get(name.text);
  if (found === undefined) throw failure(scope, name.at, `unknown function ${name.text}`);
  const operands = args.map((argument) => compile(argument, scope));
  return (frame) => {
    const values = operands.map((operand) => operand(frame));
    return found.apply(values, frame.run);
  };
}

function lambda({ parameters, body }: Node<"lambda">, scope: Scope): (frame: Frame) => Each {
  const steps = countNodes(body) + 1;
  const takesTwo = parameters.length > 1;
  const names = parameters.map(({ text }) => text);
  return scope.withParameters(names, (slot) => {
    const evaluate = compile(body, scope);
    return (frame) => (item, second) => {
      spend(frame.run, steps);
      frame.slots[slot] = item;
      if (takesTwo) frame.slots[slot + 1] = second;
      return evaluate(frame);
    };
  });
}

const itself: Each = (item) => item;

function method({ object, name, args }: Node<"method">, scope: Scope): Evaluator {
  if (!isMethodName(name.text)) throw failure(scope, name.at, `unknown method ${name.text}`);
  const { onList, onText }: Method = METHODS[name.text];
  const user = `${name.text}()`;
  const receiver = compile(object, scope);
  const plain = args.find((argument) => argument.kind !== "lambda");
  const argument = plain && compile(plain, scope);
  const written = args.find((candidate) => candidate.kind === "lambda");
  const bind = written && lambda(written, scope);
  const hasLambda = bind !== undefined;
  return (frame) => {
    const value = receiver(frame);
    const invocation = { run: frame.run, argument: argument?.(frame), each: bind?.(frame) ?? itself, hasLambda };
    if (typeof value === "string" && onText !== undefined && !hasLambda) return onText(value, invocation);
    return onList(asList(value, user), invocation);
  };
}

function isSkipped(value: Value, run: Run): boolean {
  if (typeof value !== "string") return value === undefined || value === null;
  // The next spend() enforces the limit, with a place to report.
  run.steps += value.length >> 4;
  return value.trimStart() === "";
}

function binary(expression: Node<"binary">, scope: Scope): Evaluator {
  const { operator } = expression;
  if (operator === "&&" || operator === "||") {
    const first = condition(expression.left, scope);
    const second = condition(expression.right, scope);
    return operator === "&&" ? (frame) => first(frame) && second(frame) : (frame) => first(frame) || second(frame);
  }
  const left = compile(expression.left, scope);
  const right = compile(expression.right, scope);
  if (operator === "??") {
    return (frame) => {
      const value = left(frame);
      return isSkipped(value, frame.run) ? right(frame) : value;
    };
  }
  const operation = (expression.temporal ? TEMPORAL_OPERATIONS : OPERATIONS)[operator];
  return placed(scope, expression.at, (frame) => operation(left(frame), right(frame), frame.run));
}
