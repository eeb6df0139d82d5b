/** What the checker knows of a value. */
import type { Callable, Concept, Field, FieldType, Shape } from "../program.ts";

export type Type = { absent?: boolean; nil?: boolean } & (
  | { kind: "any" | "number" | "bool" | "datetime" }
  /** Nothing but what `absent` and `nil` allow. */
  | { kind: "none" }
  | { kind: "string"; literal?: string }
  | { kind: "enum"; values: string[] }
  | { kind: "list"; item: Type; size: number }
  /** Without `fields` it may have any. `owner` names a declared set of them: a row's, or `args`. */
  | { kind: "map"; fields?: ReadonlyMap<string, Type>; owner?: string; size: number }
);

export const ANY: Type = { kind: "any", absent: true, nil: true };
export const NEVER: Type = { kind: "none" };
export const NIL: Type = { kind: "none", nil: true };
export const NUMBER: Type = { kind: "number" };
export const BOOL: Type = { kind: "bool" };
export const STRING: Type = { kind: "string" };
export const DATETIME: Type = { kind: "datetime" };
const OBJECT: Type = { kind: "map", size: 1 };

/** `b := [a, a]`, line after line, doubles a type each time. Past this size its parts are left to the run's checks. */
const LARGEST = 1000;

const sizeOf = (type: Type): number => ("size" in type ? type.size : 1);

export function listOf(item: Type): Type {
  const size = sizeOf(item) + 1;
  if (size > LARGEST) return listOf(ANY);
  return { kind: "list", item: item.absent ? { ...item, absent: false, nil: true } : item, size };
}

export function mapOf(fields: ReadonlyMap<string, Type>, owner?: string): Type {
  const size = [...fields.values()].reduce((sum, type) => sum + sizeOf(type), 1);
  return size > LARGEST && owner === undefined ? OBJECT : { kind: "map", fields, owner, size };
}

export const orAbsent = (type: Type): Type => ({ ...type, absent: true });
export const present = (type: Type): Type => ({ ...type, absent: false, nil: false });
export const mayBeMissing = (type: Type): boolean => type.absent === true || type.nil === true;
export const isUnknown = (type: Type): boolean => type.kind === "any" || type.kind === "none";
export const itemOf = (type: Type): Type => (type.kind === "list" ? type.item : ANY);

/** Enums and datetimes are strings when they run. */
export function familyOf({ kind }: Type): Type["kind"] {
  return kind === "enum" || kind === "datetime" ? "string" : kind;
}

export function mayBe(type: Type, family: Type["kind"]): boolean {
  return isUnknown(type) || familyOf(type) === family;
}

function joinMaps(a: Extract<Type, { kind: "map" }>, b: Extract<Type, { kind: "map" }>): Type {
  if (a.fields === b.fields) return a;
  if (a.fields === undefined || b.fields === undefined) return OBJECT;
  const missing = orAbsent(NEVER);
  const fields = new Map<string, Type>();
  for (const key of new Set([...a.fields.keys(), ...b.fields.keys()])) {
    fields.set(key, join(a.fields.get(key) ?? missing, b.fields.get(key) ?? missing));
  }
  return mapOf(fields);
}

function joinPresent(a: Type, b: Type): Type {
  if (a === b || b.kind === "none") return a;
  if (a.kind === "none") return b;
  if (a.kind === "list" && b.kind === "list") return listOf(join(a.item, b.item));
  if (a.kind === "map" && b.kind === "map") return joinMaps(a, b);
  if (a.kind === "enum" && b.kind === "enum") return { kind: "enum", values: [...new Set([...a.values, ...b.values])] };
  if (a.kind === "enum" && b.kind === "string" && a.values.some((value) => value === b.literal)) return a;
  if (a.kind === b.kind && a.kind !== "string") return a;
  return familyOf(a) === "string" && familyOf(b) === "string" ? STRING : ANY;
}

/** The type of a value that is one or the other. */
export function join(a: Type, b: Type): Type {
  return { ...joinPresent(a, b), absent: a.absent || b.absent, nil: a.nil || b.nil };
}

export function typeOf(type: FieldType): Type {
  switch (type.kind) {
    case "int":
    case "float":
      return NUMBER;
    case "object":
      return OBJECT;
    case "list":
      return listOf(typeOf(type.item));
    case "enum":
      return type;
    default:
      return { kind: type.kind };
  }
}

/** A caller may leave an optional argument out, or pass `nil`. */
export function argumentsType(fields: Field[]): Type {
  const types = fields.map(({ name, type, required }): [string, Type] => [
    name,
    { ...typeOf(type), absent: !required, nil: !required },
  ]);
  return mapOf(new Map(types), "args");
}

export const ROW_FIELDS: Field[] = [
  { name: "id", type: { kind: "string" }, required: true },
  { name: "createdAt", type: { kind: "datetime" }, required: true },
  { name: "updatedAt", type: { kind: "datetime" }, required: true },
];

export const fieldsOf = (concept: Concept): Field[] => [...ROW_FIELDS, ...concept.fields];

function storedTypes(fields: Field[]): Map<string, Type> {
  return new Map(fields.map(({ name, type, required }) => [name, { ...typeOf(type), absent: !required }]));
}

export function rowType(concept: Concept, shape?: Shape): Type {
  const fields = storedTypes(fieldsOf(concept));
  if (shape === undefined) return mapOf(fields, concept.name);
  const picked = shape.map(([first = "", ...rest]): [string, Type] => [
    rest.at(-1) ?? first,
    rest.length > 0 ? ANY : (fields.get(first) ?? ANY),
  ]);
  return mapOf(new Map(picked), `this shape of ${concept.name}`);
}

export function resultOf(callable: Callable): Type {
  switch (callable.kind) {
    case "mutation":
      return rowType(callable.concept, callable.shape);
    case "query":
      return callable.count ? NUMBER : listOf(rowType(callable.concept, callable.shape));
    case "logic":
      return callable.returns;
    case "native":
      return mapOf(storedTypes(callable.returns), `the result of ${callable.name}`);
  }
}

/** Whether some value of `given` can be one of `wanted`. The rest is checked when it runs. */
export function fits(given: Type, wanted: Type): boolean {
  if (isUnknown(given) || isUnknown(wanted)) return true;
  if (given.kind === "list" && wanted.kind === "list") return fits(given.item, wanted.item);
  if (given.kind === "enum" && wanted.kind === "enum") {
    const values = new Set(wanted.values);
    return given.values.some((value) => values.has(value));
  }
  if (given.kind === "string" || wanted.kind === "string") return familyOf(given) === familyOf(wanted);
  return given.kind === wanted.kind;
}

const NOUNS = { any: "any value", none: "nil", bool: "true or false", number: "a number", string: "a string" };

/** For a message: `a list of strings`. */
export function describe(type: Type): string {
  if (type.kind === "enum") return `one of "${type.values.slice(0, 20).join('", "')}"`;
  if (type.kind === "datetime" || type.kind === "map") return `a ${type.kind}`;
  if (type.kind !== "list") return NOUNS[type.kind];
  return isUnknown(type.item) ? "a list" : `a list of ${type.item.kind}s`;
}
