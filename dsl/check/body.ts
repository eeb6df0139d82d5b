/** The statements of a logic or an automation. */
import type { Call, Expression, Name, Statement } from "../ast.ts";
import { inferCall } from "./calls.ts";
import type { Inference } from "./expressions.ts";
import { checkEquality } from "./operators.ts";
import { ANY, itemOf, join, listOf, NEVER, NIL, orAbsent, type Type } from "./types.ts";

type Of<Kind> = Extract<Statement, { kind: Kind }>;

/** What a block leaves behind. */
interface Flow {
  bound: Map<string, Type>;
  /** No statement after it can run. */
  ends: boolean;
}

const ABSENT = orAbsent(NEVER);

/** A name stays visible after the branches, and is absent where the one taken did not bind it. */
function merge(branches: Flow[]): Flow {
  const open = branches.filter(({ ends }) => !ends);
  const bound = new Map<string, Type>();
  const counts = new Map<string, number>();
  for (const [name, type] of open.flatMap((branch) => [...branch.bound])) {
    bound.set(name, join(bound.get(name) ?? NEVER, type));
    counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  for (const [name, type] of bound) if (counts.get(name) !== open.length) bound.set(name, orAbsent(type));
  return { bound, ends: open.length === 0 };
}

class BodyChecker {
  returns = NEVER;
  readonly #inference: Inference;

  constructor(inference: Inference) {
    this.#inference = inference;
  }

  block(statements: Statement[]): Flow {
    const { names } = this.#inference;
    const flow: Flow = { bound: new Map(), ends: false };
    for (const [index, statement] of statements.entries()) {
      if (statement.kind === "return" && statement.value === undefined && index < statements.length - 1) {
        this.#inference.file.report(
          statement.at,
          "nothing after this return can run; start its value on the same line",
        );
      }
      const { bound = [], ends = false } = this.#statement(statement);
      flow.ends ||= ends;
      for (const [name, type] of bound) {
        names.set(name, type);
        flow.bound.set(name, type);
      }
    }
    for (const name of flow.bound.keys()) names.delete(name);
    return flow;
  }

  #value(value: Expression | Call): Type {
    return value.kind === "call" ? inferCall(value, this.#inference) : this.#inference.infer(value);
  }

  #isFree(name: Name): boolean {
    const { names, file } = this.#inference;
    if (!this.#inference.mayBind(name)) return false;
    if (names.has(name.text))
      file.report(name.at, `${name.text} is bound already, and never changes; choose another name`);
    return !names.has(name.text);
  }

  #statement(statement: Statement): Partial<Flow> {
    switch (statement.kind) {
      case "call":
        this.#value(statement);
        return {};
      case "bind": {
        const type = this.#value(statement.value);
        return this.#isFree(statement.name) ? { bound: new Map([[statement.name.text, type]]) } : {};
      }
      case "return":
        this.returns = join(this.returns, statement.value ? this.#value(statement.value) : NIL);
        return { ends: true };
      case "evaluate":
        return this.#evaluate(statement);
      case "if":
        this.#inference.condition(statement.condition);
        return merge([this.block(statement.body), this.block(statement.otherwise)]);
      case "switch":
        return this.#switch(statement);
      case "for":
        return this.#for(statement);
    }
  }

  #evaluate({ value, at }: Of<"evaluate">): Partial<Flow> {
    const { file } = this.#inference;
    const { errors } = file;
    this.#inference.infer(value);
    if (value.kind === "function" && value.name.text === "error") return { ends: true };
    if (file.errors === errors) file.report(at, "this value is never used; bind it with name := …, or return it");
    return {};
  }

  #switch({ subject, cases, otherwise }: Of<"switch">): Flow {
    const inference = this.#inference;
    const type = inference.infer(subject);
    const values = cases.flatMap((branch) => branch.values);
    for (const value of values) {
      inference.infer(value);
      checkEquality(value, type, inference);
    }
    inference.file.refuseRepeats(
      values.flatMap((value) =>
        value.kind === "literal" ? { text: `case ${JSON.stringify(value.value)}`, at: value.at } : [],
      ),
    );
    return merge([...cases.map(({ body }) => this.block(body)), this.block(otherwise)]);
  }

  #for({ name, list, condition, body }: Of<"for">): Partial<Flow> {
    const inference = this.#inference;
    const item = itemOf(inference.expect(list, listOf(ANY), "for"));
    const isFree = this.#isFree(name);
    if (isFree) inference.names.set(name.text, item);
    if (condition) inference.condition(condition);
    for (const inner of [name.text, ...this.block(body).bound.keys()]) inference.expired.add(inner);
    if (isFree) inference.names.delete(name.text);
    return {};
  }
}

/** Gives the type of what the body returns. */
export function checkBody(body: Statement[], inference: Inference): Type {
  const checker = new BodyChecker(inference);
  const { ends } = checker.block(body);
  return ends ? checker.returns : join(checker.returns, ABSENT);
}
