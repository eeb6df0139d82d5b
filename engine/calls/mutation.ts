import { randomUUID } from "node:crypto";
import {
  compileExpression,
  compileFieldCheck,
  getKey,
  MemqlError,
  type Mutation,
  Scope,
  setKey,
  type Value,
  type ValueMap,
} from "../../dsl/index.ts";
import type { Op } from "../op.ts";
import { INTRINSIC_FIELDS } from "../tables/columns.ts";
import type { Context } from "./context.ts";
import type { Rows } from "./rows.ts";
import { project } from "./shape.ts";

/** An insert that collides and then finds no row has met a deletion, or an index that no pack declares. */
const COLLISIONS = 3;

function compileAssignments(mutation: Mutation): (context: Context, args: ValueMap) => ValueMap {
  const scope = new Scope(mutation.source);
  scope.declare("args");
  const fields = [...INTRINSIC_FIELDS, ...mutation.concept.fields];
  const assignments = mutation.assignments.flatMap(({ key, value }) =>
    fields
      .filter((field) => field.name === key.text)
      .map((field) => ({
        name: field.name,
        evaluate: compileExpression(value, scope),
        check: compileFieldCheck(field, mutation.name),
      })),
  );
  return (context, args) => {
    const frame = { slots: [args], run: context };
    const values: ValueMap = {};
    for (const { name, evaluate, check } of assignments) {
      const value = check(evaluate(frame), context);
      if (value !== undefined) setKey(values, name, value);
    }
    return values;
  };
}

function isSame(value: Value, stored: Value): boolean {
  if (typeof value !== "object" || value === null) return (value ?? null) === (stored ?? null);
  // Reading moves keys such as "2" to the front, so the value is compared as it would be read.
  return JSON.stringify(JSON.parse(JSON.stringify(value))) === JSON.stringify(stored);
}

export function compileMutation(mutation: Mutation, rows: Rows): (context: Context, args: ValueMap) => Op<Value> {
  const { name, concept, mode, shape } = mutation;
  const assign = compileAssignments(mutation);
  const required = concept.fields.filter((field) => field.required).map((field) => field.name);
  const createOnly = new Set(mutation.createOnly);
  const missing = (row: ValueMap): string | undefined =>
    required.find((field) => (getKey(row, field) ?? null) === null);

  function changesTo(row: ValueMap, values: ValueMap): ValueMap {
    const changes: ValueMap = {};
    for (const [field, value] of Object.entries(values)) {
      if (createOnly.has(field) || isSame(value, getKey(row, field))) continue;
      if (value === null && required.includes(field)) {
        throw new MemqlError("invalidArgument", `${name}: field ${field} is required, so nil cannot clear it`);
      }
      setKey(changes, field, value);
    }
    return changes;
  }

  return function* (context, args) {
    const values = assign(context, args);
    const id = (values.id ?? (mode === "insert" ? randomUUID() : undefined)) as string | undefined;
    if (id === undefined) throw new MemqlError("invalidArgument", `${name}: the id of the row to update is absent`);
    rows.hooks.check?.(id, values);
    const lacking = mode === "insert" ? missing(values) : "id";

    for (let collisions = 0; collisions < COLLISIONS; collisions++) {
      if (lacking === undefined) {
        const created = yield* rows.create(context, id, values);
        if (created) return project(created, shape);
      }
      const stored = yield* rows.table.lock(id);
      if (stored) return project(yield* rows.merge(context, name, stored, changesTo(stored.row, values)), shape);
      if (mode === "update") {
        throw new MemqlError(
          "notFound",
          `${name}: there is no ${concept.name} with id ${JSON.stringify(id)} to update`,
        );
      }
      if (lacking !== undefined) {
        throw new MemqlError(
          "invalidArgument",
          `${name}: a new ${concept.name} needs a value for the field ${lacking}`,
        );
      }
      yield* rows.table.refuseDuplicate(name, { ...values, id }, values);
    }
    throw new MemqlError(
      "conflict",
      `${name}: a @unique key that another release declared refuses this ${concept.name}; the key holds until the concept's fields or keys are next changed`,
    );
  };
}
