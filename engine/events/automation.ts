import {
  type Automation,
  compileArguments,
  compileCondition,
  getKey,
  type Run,
  Scope,
  setKey,
  type Value,
  type ValueMap,
} from "../../dsl/index.ts";
import type { Compiled, Context, Effects } from "../calls/context.ts";
import { effectsOfBody } from "../calls/effects.ts";
import { reads } from "../calls/query.ts";
import { compileBody } from "../calls/statements.ts";
import type { Op } from "../op.ts";
import type { Table } from "../tables/table.ts";
import { type Registration, registrationOf } from "./subscriptions.ts";

/** What an event holds. A scheduled run has an empty row. */
export interface Payload {
  row: ValueMap;
  oldStatus?: Value;
  firstVersion?: boolean;
}

export class CompiledAutomation {
  readonly declaration: Automation;
  readonly registration: Registration;
  readonly #callee: (name: string) => Compiled;
  readonly #filter: ReturnType<typeof compileCondition> | undefined;
  #body: { effects: Effects; check: Compiled["checkArguments"]; run: Compiled["run"] } | undefined;

  /** `table` is the trigger's. */
  constructor(declaration: Automation, table: Table | undefined, callee: (name: string) => Compiled) {
    const { filter, args } = declaration;
    const scope = new Scope(declaration.source);
    scope.declare("args");
    if (filter) scope.declare(filter.parameter);
    const fields = (table?.concept.fields ?? []).filter(
      ({ name }) => args.some((arg) => arg.name === name) || (filter && reads(filter.body, filter.parameter, name)),
    );
    this.declaration = declaration;
    this.registration = registrationOf(declaration, fields);
    this.#callee = callee;
    this.#filter = filter && compileCondition(filter.body, scope);
  }

  get #compiled(): { effects: Effects; check: Compiled["checkArguments"]; run: Compiled["run"] } {
    const { body, args, name } = this.declaration;
    this.#body ??= {
      effects: effectsOfBody(body, (callee) => this.#callee(callee).effects),
      check: compileArguments(args, name),
      run: compileBody(this.declaration, this.#callee),
    };
    return this.#body;
  }

  get effects(): Effects {
    return this.#compiled.effects;
  }

  #bind({ row, oldStatus, firstVersion }: Payload): ValueMap {
    const args: ValueMap = {};
    for (const { name } of this.declaration.args) {
      const special = name === "oldStatus" ? oldStatus : name === "firstVersion" ? firstVersion : undefined;
      const value = special ?? getKey(row, name);
      if (value !== undefined) setKey(args, name, value);
    }
    return args;
  }

  passes(payload: Payload, run: Run): boolean {
    if (!this.#filter) return true;
    const args = { oldStatus: payload.oldStatus, firstVersion: payload.firstVersion, ...this.#bind(payload) };
    return this.#filter({ slots: [args, payload.row], run });
  }

  run(context: Context, payload: Payload): Op<Value> {
    const { check, run } = this.#compiled;
    return run(context, check(this.#bind(payload), context));
  }
}
