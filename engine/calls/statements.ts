/** Compiles the body of a logic or an automation. */
import {
  type Call,
  compileCondition,
  compileExpression,
  type ErrorCode,
  type Expression,
  equal,
  type Frame,
  isBlank,
  locate,
  MemqlError,
  Scope,
  type SourceFile,
  type Statement,
  setKey,
  spend,
  substatements,
  type Value,
  type ValueMap,
} from "../../dsl/index.ts";
import type { Op } from "../op.ts";
import type { Compiled, Context } from "./context.ts";

/** What a call costs against the run's step limit, beside the expressions in it. */
const STEPS_PER_CALL = 100;
/** `on error continue` is for what a call refuses. A limit or a database fault ends the run whatever it says. */
const CONTINUABLE: ErrorCode[] = ["invalidArgument", "notFound", "conflict", "forbidden", "runFailed"];

interface RunFrame extends Frame {
  run: Context;
}

type Returned = { value: Value } | undefined;

/** Statements without a call need no generator, which makes them several times cheaper. */
type Runnable<Result> =
  { pure: (frame: RunFrame) => Result } | { pure?: undefined; op: (frame: RunFrame) => Op<Result> };

class BodyCompiler {
  readonly #scope: Scope;
  readonly #callee: (name: string) => Compiled;

  constructor(scope: Scope, callee: (name: string) => Compiled) {
    this.#scope = scope;
    this.#callee = callee;
  }

  block(statements: Statement[]): (frame: RunFrame) => Op<Returned> {
    const steps = statements.map((statement) => this.#statement(statement));
    return function* (frame) {
      for (const step of steps) {
        const returned = step.pure ? step.pure(frame) : yield* step.op(frame);
        if (returned) return returned;
      }
      return undefined;
    };
  }

  #statement(statement: Statement): Runnable<Returned> {
    switch (statement.kind) {
      case "call":
        return this.#then(statement, () => undefined);
      case "evaluate":
        return this.#then(statement.value, () => undefined);
      case "return":
        return statement.value
          ? this.#then(statement.value, (value) => ({ value }))
          : { pure: () => ({ value: null }) };
      case "bind": {
        const slot = this.#scope.declare(statement.name.text);
        return this.#then(statement.value, (value, frame) => {
          frame.slots[slot] = value;
          return undefined;
        });
      }
      case "if": {
        const condition = compileCondition(statement.condition, this.#scope);
        const [body, otherwise] = [this.block(statement.body), this.block(statement.otherwise)];
        return { op: (frame) => (condition(frame) ? body : otherwise)(frame) };
      }
      case "switch":
        return { op: this.#switch(statement) };
      case "for":
        return { op: this.#for(statement) };
    }
  }

  #then(source: Expression | Call, use: (value: Value, frame: RunFrame) => Returned): Runnable<Returned> {
    if (source.kind !== "call") {
      const evaluate = compileExpression(source, this.#scope);
      return { pure: (frame) => use(evaluate(frame), frame) };
    }
    const call = source.continueOnError ? continuing(this.#call(source)) : this.#call(source);
    return {
      *op(frame) {
        return use(yield* call(frame), frame);
      },
    };
  }

  #call(call: Call): (frame: RunFrame) => Op<Value> {
    const scope = this.#scope;
    const callee = this.#callee(call.name.text);
    const args = call.args.map(({ key, value }) => ({ name: key.text, evaluate: compileExpression(value, scope) }));
    return function* (frame) {
      const given: ValueMap = {};
      for (const { name, evaluate } of args) setKey(given, name, evaluate(frame));
      try {
        spend(frame.run, STEPS_PER_CALL);
        return yield* callee.run(frame.run, callee.checkArguments(given, frame.run));
      } catch (error) {
        throw placed(error, scope.source, call.at);
      }
    };
  }

  #switch(statement: Statement & { kind: "switch" }): (frame: RunFrame) => Op<Returned> {
    const subject = compileExpression(statement.subject, this.#scope);
    const cases = statement.cases.map(({ values, body }) => ({
      values: values.map((value) => compileExpression(value, this.#scope)),
      body: this.block(body),
    }));
    const otherwise = this.block(statement.otherwise);
    return (frame) => {
      const value = subject(frame);
      const chosen = cases.find(({ values }) => values.some((candidate) => equal(candidate(frame), value)));
      return (chosen?.body ?? otherwise)(frame);
    };
  }

  #for(statement: Statement & { kind: "for" }): (frame: RunFrame) => Op<Returned> {
    const scope = this.#scope;
    const list = compileExpression(statement.list, scope);
    const slot = scope.declare(statement.name.text);
    const condition = statement.condition && compileCondition(statement.condition, scope);
    const body = this.block(statement.body);
    const bound = boundNames(statement.body).map((name) => scope.declare(name));
    const stepsPerItem = 1 + bound.length + statement.body.length;
    return function* (frame) {
      const items = list(frame);
      if (isBlank(items)) return undefined;
      if (!Array.isArray(items)) {
        throw new MemqlError("runFailed", `${locate(scope.source, statement.at)}: for needs a list to go through`);
      }
      for (const item of items) {
        try {
          spend(frame.run, stepsPerItem);
        } catch (error) {
          throw scope.place(error, statement.at);
        }
        frame.slots[slot] = item;
        // A name that a branch bound for one item must be absent again for the next.
        for (const stale of bound) frame.slots[stale] = undefined;
        const returned = !condition || condition(frame) ? yield* body(frame) : undefined;
        if (returned) return returned;
      }
      // A later branch may bind the same names, and they must be absent if it does not run.
      for (const stale of [slot, ...bound]) frame.slots[stale] = undefined;
      return undefined;
    };
  }
}

function boundNames(body: Statement[]): string[] {
  return body.flatMap((statement) => {
    if (statement.kind === "bind") return [statement.name.text];
    return statement.kind === "for" ? [] : boundNames(substatements(statement));
  });
}

/** Puts the call's place before a refusal that has none. */
function placed(error: unknown, source: SourceFile, at: number): unknown {
  if (!(error instanceof MemqlError) || /\.memql:\d+:\d+: /.test(error.message)) return error;
  if (!CONTINUABLE.includes(error.code) && error.code !== "limitExceeded") return error;
  return new MemqlError(error.code, `${locate(source, at)}: ${error.message}`);
}

function continuing(call: (frame: RunFrame) => Op<Value>): (frame: RunFrame) => Op<Value> {
  return function* (frame) {
    const { tx, trace } = frame.run;
    const traced = trace?.length ?? 0;
    const result = yield* tx.isolated(call(frame));
    if (result.ok) return result.value;
    if (!(result.error instanceof MemqlError && CONTINUABLE.includes(result.error.code))) throw result.error;
    trace?.splice(traced);
    return undefined;
  };
}

export function compileBody(
  owner: { source: SourceFile; body: Statement[] },
  callee: (name: string) => Compiled,
): (context: Context, args: ValueMap) => Op<Value> {
  const scope = new Scope(owner.source);
  scope.declare("args");
  const body = new BodyCompiler(scope, callee).block(owner.body);
  return function* (context, args) {
    return (yield* body({ slots: [args], run: context }))?.value;
  };
}
