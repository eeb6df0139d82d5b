/** Checks values against declared fields and arguments. */
import { isDate } from "node:util/types";
import { MemqlError, messageOf } from "../errors.ts";
import { grouped, LIMITS } from "../limits.ts";
import { suggest } from "../nearest.ts";
import type { Field, FieldType } from "../program.ts";
import { isPlainObject, kindOf, quoted, setKey, type Value, type ValueMap } from "../values.ts";
import { BadValue, type Copier, checkNumber, checkText, copyJson, copyList, refuse } from "./data.ts";
import { countCharacters } from "./operands.ts";
import { compilePattern } from "./pattern.ts";
import { Fault, type Run, Scale } from "./run.ts";
import { isStorable, parseTime, TIME_EXAMPLE } from "./time.ts";

/** Given a run, a check makes it pay for the value's size. */
export type FieldCheck = (value: unknown, run?: Run) => Value;

function mismatch(wanted: string, value: unknown): never {
  return refuse(`must be ${wanted}, and it is ${kindOf(value)}`);
}

function copyTime(value: unknown): string {
  if (typeof value === "string") {
    return new Date(parseTime(value) ?? refuse(`must be ${TIME_EXAMPLE}, not ${quoted(value)}`)).toISOString();
  }
  if (!isDate(value)) return mismatch(TIME_EXAMPLE, value);
  return isStorable(value.getTime()) ? value.toISOString() : refuse("must be a valid Date in the years 1 to 9999");
}

function copierOf(type: FieldType): Copier {
  switch (type.kind) {
    case "string":
      return (value, scale) => (typeof value === "string" ? checkText(value, scale) : mismatch("a string", value));
    case "int":
      return (value) => {
        if (typeof value !== "number") return mismatch("a whole number", value);
        return Number.isInteger(value) ? checkNumber(value) : refuse(`must be a whole number, not ${value}`);
      };
    case "float":
      return (value) => (typeof value === "number" ? checkNumber(value) : mismatch("a number", value));
    case "bool":
      return (value) => (typeof value === "boolean" ? value : mismatch("true or false", value));
    case "datetime":
      return copyTime;
    case "object":
      return (value, scale, depth) => (isPlainObject(value) ? copyJson(value, scale, depth) : mismatch("a map", value));
    case "any":
      return copyJson;
    case "enum": {
      const known = new Set(type.values);
      const wanted = `one of ${type.values.map(quoted).join(", ")}`;
      return (value) => {
        if (typeof value !== "string") return mismatch(wanted, value);
        return known.has(value) ? value : refuse(`must be ${wanted}, not ${quoted(value)}${suggest(value, known)}`);
      };
    }
    case "list": {
      const copyItem = copierOf(type.item);
      return (value, scale, depth) =>
        Array.isArray(value) ? copyList(value, copyItem, scale, depth) : mismatch("a list", value);
    }
  }
}

type Constraint = (value: Value, run?: Run) => void;

function lengthBetween(least: number, most: number): Constraint {
  return (value) => {
    if (typeof value !== "string" && !Array.isArray(value)) return;
    if (value.length <= most && value.length >= least * 2) return;
    const [length, unit] = typeof value === "string" ? [countCharacters(value), "characters"] : [value.length, "items"];
    if (length < least)
      refuse(least === 1 ? "must not be empty" : `must have at least ${least} ${unit}, and it has ${length}`);
    if (length > most) refuse(`must have at most ${most} ${unit}, and it has ${length}`);
  };
}

function between(least: number, most: number): Constraint {
  return (value) => {
    if (typeof value !== "number") return;
    if (value < least) refuse(`must be at least ${least}, not ${value}`);
    if (value > most) refuse(`must be at most ${most}, not ${value}`);
  };
}

function matching(pattern: string): Constraint {
  const matches = compilePattern(pattern);
  return (value, run) => {
    if (typeof value !== "string") return;
    if (value.length > LIMITS.patternText) {
      refuse(`is longer than the ${grouped(LIMITS.patternText)} characters that @pattern reads`);
    }
    if (run !== undefined) run.steps += value.length;
    if (!matches(value)) refuse(`must match the pattern ${pattern}`);
  };
}

const withoutNul: Constraint = (value) => {
  if (typeof value === "string" && value.includes("\0")) refuse("holds a NUL character, which only a @large field can");
};

function constraintsOf({ minimum, maximum, minLength, maxLength, pattern }: Field): Constraint[] {
  const constraints: Constraint[] = [];
  if ((minimum ?? maximum) !== undefined) constraints.push(between(minimum ?? -Infinity, maximum ?? Infinity));
  if ((minLength ?? maxLength) !== undefined) constraints.push(lengthBetween(minLength ?? 0, maxLength ?? Infinity));
  if (pattern !== undefined) constraints.push(matching(pattern));
  return constraints;
}

function compileCheck(field: Field, subject: string, constraints: Constraint[]): FieldCheck {
  const copy = copierOf(field.type);
  return (value, run) => {
    if (value === undefined || value === null) return value;
    const scale = new Scale();
    try {
      const checked = copy(value, scale, 0);
      for (const constraint of constraints) constraint(checked, run);
      // The run's next spend() enforces the limit, so that passing it is not blamed on this value.
      if (run !== undefined) run.steps += scale.steps;
      return checked;
    } catch (error) {
      if (error instanceof BadValue) throw invalid(`${subject}${error.path} ${error.message}`);
      throw error instanceof Fault ? invalid(`${subject}: ${error.message}`) : error;
    }
  };
}

function invalid(message: string): MemqlError {
  return new MemqlError("invalidArgument", message);
}

/** Why a value that is known before anything runs cannot go into a field. */
export function problemWith(field: Field, subject: string, value: Value): string | undefined {
  try {
    compileCheck(field, subject, constraintsOf(field))(value);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** Checks a value on its way into a concept's field. Absent and `nil` pass. */
export function compileFieldCheck(field: Field, owner: string): FieldCheck {
  const constraints = field.large ? constraintsOf(field) : [withoutNul, ...constraintsOf(field)];
  return compileCheck(field, `${owner}: field ${field.name}`, constraints);
}

/** Checks a call's arguments, and copies them. */
export function compileArguments(fields: Field[], owner: string): (input: unknown, run?: Run) => ValueMap {
  const checks = new Map(
    fields.map((field) => [field.name, compileCheck(field, `${owner}: argument ${field.name}`, constraintsOf(field))]),
  );
  const required = fields.filter((field) => field.required).map((field) => field.name);
  const unknown = (name: string): MemqlError => {
    const known = fields.length === 0 ? "; it takes none" : `; it takes ${[...checks.keys()].join(", ")}`;
    return invalid(`${owner}: unknown argument ${quoted(name)}${suggest(name, checks.keys()) || known}`);
  };
  return (given, run) => {
    const input = given ?? {};
    if (!isPlainObject(input)) throw invalid(`${owner}: the arguments must be a map of names, not ${kindOf(input)}`);
    const args: ValueMap = {};
    for (const name of Object.keys(input)) {
      const check = checks.get(name);
      if (check === undefined) throw unknown(name);
      const value = check(input[name], run);
      if (value !== undefined) setKey(args, name, value);
    }
    for (const name of required) {
      if (args[name] === null) throw invalid(`${owner}: argument ${name} is required, and it is nil; give it a value`);
      if (!Object.hasOwn(args, name)) throw invalid(`${owner}: argument ${name} is required; add it to the call`);
    }
    return args;
  };
}
