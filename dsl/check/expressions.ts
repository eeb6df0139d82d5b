/** Infers the types of expressions, and reports what could never run. */
import type { Expression, Name } from "../ast.ts";
import { suggest } from "../nearest.ts";
import type { Filter } from "../program.ts";
import { CONSTANTS } from "../syntax/expressions.ts";
import { adviceFor } from "./advice.ts";
import { inferFunction, inferMethod } from "./built-ins.ts";
import type { Catalog } from "./catalog.ts";
import { choices, type File } from "./file.ts";
import { inferBinary } from "./operators.ts";
import * as types from "./types.ts";
import { ANY, BOOL, describe, join, NEVER, NUMBER, type Type } from "./types.ts";

export type Node<Kind> = Extract<Expression, { kind: Kind }>;

/** A binary expression's own place is its operator's. */
function startOf(expression: Expression): number {
  return expression.kind === "binary" ? startOf(expression.left) : expression.at;
}

function literalType({ value }: Node<"literal">): Type {
  if (typeof value === "string") return { kind: "string", literal: value };
  if (value === null) return types.NIL;
  return typeof value === "number" ? NUMBER : BOOL;
}

/** One declaration's expressions, with the names that they can see. */
export class Inference {
  readonly file: File;
  readonly catalog: Catalog;
  readonly names: Map<string, Type>;
  /** Names that a finished loop bound. */
  readonly expired = new Set<string>();
  readonly #known = new Map<Expression, Type>();

  constructor(file: File, catalog: Catalog, args: Type) {
    this.file = file;
    this.catalog = catalog;
    this.names = new Map(Object.entries({ args, now: types.DATETIME }));
  }

  infer(expression: Expression): Type {
    const type = this.#infer(expression) ?? ANY;
    this.#known.set(expression, type);
    return type;
  }

  /** The type that `infer` found. */
  known(expression: Expression): Type {
    return this.#known.get(expression) ?? ANY;
  }

  /** Infers an expression that `user` needs to be of one family. */
  expect(expression: Expression, wanted: Type, user: string): Type {
    const type = this.infer(expression);
    if (types.mayBe(type, types.familyOf(wanted))) return type;
    this.file.report(expression.at, `${user} needs ${describe(wanted)}, and this is ${describe(type)}`);
    return ANY;
  }

  condition(expression: Expression): Type {
    const type = this.infer(expression);
    if (!types.mayBe(type, "bool")) {
      const fix = type.kind === "list" ? "write !list.empty()" : "compare it, as in x != nil";
      this.file.report(expression.at, `a condition must be true or false, and this is ${describe(type)}; ${fix}`);
    }
    return BOOL;
  }

  mayBind({ text, at }: Name): boolean {
    const isReserved = text === "args" || text === "now" || CONSTANTS.has(text);
    if (isReserved) this.file.report(at, `${text} has a meaning of its own; choose another name`);
    return !isReserved;
  }

  /** Checks a lambda's body, where its parameters hide names from outside. */
  within({ parameters, body }: Node<"lambda">, given: Type[], isCondition: boolean): Type {
    this.file.refuseRepeats(parameters);
    const hidden = parameters.map(({ text }) => [text, this.names.get(text)] as const);
    for (const [index, name] of parameters.entries()) {
      if (this.mayBind(name)) this.names.set(name.text, given[index] ?? ANY);
    }
    const result = isCondition ? this.condition(body) : this.infer(body);
    for (const [name, type] of hidden) {
      if (type === undefined) this.names.delete(name);
      else this.names.set(name, type);
    }
    return result;
  }

  filter(lambda: Expression, row: Type): Filter | undefined {
    const [parameter, extra] = lambda.kind === "lambda" ? lambda.parameters : [];
    if (lambda.kind !== "lambda" || parameter === undefined || extra !== undefined) {
      return this.file.report(startOf(lambda), 'a filter names its row first: row => row.status == "open"');
    }
    this.within(lambda, [row], true);
    return { parameter: parameter.text, body: lambda.body };
  }

  #infer(expression: Expression): Type | undefined {
    switch (expression.kind) {
      case "literal":
        return literalType(expression);
      case "name":
        return this.names.get(expression.name) ?? this.#unknown(expression);
      case "list":
        return types.listOf(expression.items.map((item) => this.infer(item)).reduce(join, NEVER));
      case "map":
        this.file.refuseRepeats(expression.entries.map(({ key }) => key));
        return types.mapOf(new Map(expression.entries.map(({ key, value }) => [key.text, this.infer(value)])));
      case "member":
        return this.#member(expression);
      case "method":
        return inferMethod(expression, this);
      case "function":
        return inferFunction(expression, this);
      case "unary":
        if (expression.operator === "!") return this.condition(expression.operand);
        this.expect(expression.operand, NUMBER, "-");
        return NUMBER;
      case "binary":
        return inferBinary(expression, this);
      case "conditional":
        this.condition(expression.condition);
        return join(this.infer(expression.whenTrue), this.infer(expression.whenFalse));
      case "lambda":
        return this.file.report(expression.at, "x => … can only be a method's argument; declare a logic to reuse code");
    }
  }

  #unknown({ name, at }: Node<"name">): undefined {
    if (this.expired.has(name)) {
      return this.file.report(at, `${name} ended with its for loop; compute it with select(…) or sum(…) instead`);
    }
    const [holder] =
      [...this.names].find(([, type]) => type.kind === "map" && type.owner && type.fields?.has(name)) ?? [];
    const advice =
      (holder && `; write ${holder}.${name}`) ||
      (name === "row" && "; only a filter sees the row, so declare its fields in args { … } and read args.name") ||
      (this.catalog.named(name, "callable").length > 0 && `; call it first, as in result := ${name}(…)`) ||
      adviceFor(name) ||
      suggest(name, this.names.keys()) ||
      `; bind it first with ${name} := value, or write "${name}" if it is text`;
    return this.file.report(at, `unknown name ${name}${advice}`);
  }

  #member({ object, name: { text, at }, optional }: Node<"member">): Type | undefined {
    const type = this.infer(object);
    if (type.kind !== "map") {
      if (types.isUnknown(type) || (optional && type.kind !== "list")) return ANY;
      const fix = type.kind === "list" ? `; write .first().${text} or .select(x => x.${text})` : `; remove .${text}`;
      return this.file.report(at, `${describe(type)} has no field ${text}${adviceFor(text) || fix}`);
    }
    const { fields, owner } = type;
    const field = fields?.get(text);
    if (field !== undefined) return types.mayBeMissing(type) ? types.orAbsent(field) : field;
    if (fields === undefined || (optional && owner === undefined)) return ANY;
    if (owner === "args") {
      return this.file.report(
        at,
        `there is no argument ${text}${suggest(text, fields.keys()) || "; declare it in args { … }"}`,
      );
    }
    return this.file.report(at, `${owner ?? "this map"} has no field ${text}${choices(text, fields.keys(), "it has")}`);
  }
}
