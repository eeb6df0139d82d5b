/** The fields of a concept, and the arguments of a callable. */
import type { Name } from "../ast.ts";
import { messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { Field, FieldType } from "../program.ts";
import { compilePattern } from "../runtime/pattern.ts";
import type { FieldSyntax } from "../syntax/declarations.ts";
import { Annotations } from "./annotations.ts";
import { choices, type File } from "./file.ts";

const PLAIN_TYPES = ["string", "int", "float", "bool", "datetime", "object", "any"] as const;
const TYPE_HABITS: [RegExp, string][] = [
  [/^(number|decimal|double|numeric|money|real)$/i, "float or int"],
  [/^(integer|long|bigint)$/i, "int"],
  [/^boolean$/i, "bool"],
  [/^(str|text|varchar|uuid|email|url)$/i, "string"],
  [/^(date|time|timestamp)$/i, "datetime"],
  [/^(json|jsonb|map|dict)$/i, "object"],
  [/^(list|array)$/i, "[]string, with the type of its items"],
];

const BOUNDS = [
  ["minimum", "maximum"],
  ["minLength", "maxLength"],
] as const;
const APPLIES_TO: Record<string, FieldType["kind"][]> = {
  minimum: ["int", "float"],
  maximum: ["int", "float"],
  minLength: ["string", "list"],
  maxLength: ["string", "list"],
  pattern: ["string"],
  large: ["string", "object", "any", "list"],
};

function enumOf(values: Name[], file: File): FieldType {
  file.refuseRepeats(values);
  for (const { text, at } of values) {
    if (text === "") file.report(at, "an empty string equals nil; remove it, and leave the field optional");
  }
  return { kind: "enum", values: values.map(({ text }) => text) };
}

function itemType({ type: { text, at }, values }: FieldSyntax, file: File): FieldType | undefined {
  if (text === "enum") {
    return values?.length ? enumOf(values, file) : file.report(at, 'an enum lists its values: enum("open", "closed")');
  }
  const kind = PLAIN_TYPES.find((known) => known === text);
  if (kind !== undefined) return values ? file.report(at, "only an enum lists values; write enum(…)") : { kind };
  const habit = TYPE_HABITS.find(([pattern]) => pattern.test(text))?.[1];
  const advice = habit ? `; write ${habit}` : choices(text, [...PLAIN_TYPES, "enum"], "the types are");
  return file.report(at, `there is no type ${text}${advice}`);
}

function fieldType(syntax: FieldSyntax, file: File): FieldType | undefined {
  if (syntax.listDepth > LIMITS.nesting) {
    return file.report(syntax.type.at, `lists nest at most ${LIMITS.nesting} deep; flatten this one`);
  }
  let type = itemType(syntax, file);
  for (let depth = 0; type && depth < syntax.listDepth; depth++) type = { kind: "list", item: type };
  return type;
}

function checkPattern({ text, at }: Name, file: File): string | undefined {
  if (text.length > LIMITS.patternLength) {
    return file.report(at, `a pattern has at most ${LIMITS.patternLength} characters; shorten it`);
  }
  try {
    compilePattern(text);
    return text;
  } catch (error) {
    return file.report(at, `${messageOf(error)}; a pattern is RE2, which has no look-around and no back-references`);
  }
}

function checkField(syntax: FieldSyntax, annotations: Annotations, file: File): Field {
  const type = fieldType(syntax, file);
  for (const [name, kinds] of Object.entries(APPLIES_TO)) {
    const at = annotations.get(name)?.name.at;
    if (at === undefined || type === undefined || kinds.includes(type.kind)) continue;
    file.report(at, `@${name} is for the types ${kinds.join(", ")}, and this is ${type.kind}; remove it`);
  }
  const pattern = annotations.text("pattern");
  const field: Field = {
    name: syntax.name.text,
    type: type ?? { kind: "any" },
    required: syntax.required || annotations.has("required"),
    description: annotations.text("description")?.text ?? syntax.doc,
    large: annotations.has("large") || undefined,
    pattern: pattern && checkPattern(pattern, file),
  };
  for (const [least, most] of BOUNDS) {
    field[least] = annotations.number(least);
    field[most] = annotations.number(most);
    if ((field[least] ?? -Infinity) > (field[most] ?? Infinity)) {
      file.report(syntax.name.at, `@${least} is above @${most}, so no value fits ${field.name}; correct one`);
    }
  }
  return field;
}

export function checkFields(written: FieldSyntax[], place: "field" | "argument", file: File): Field[] {
  const excess = written[LIMITS.fields];
  if (excess)
    file.report(excess.name.at, `there are more than ${LIMITS.fields} ${place}s here; gather some in an object`);
  file.refuseRepeats(written.map(({ name }) => name));
  return written.slice(0, LIMITS.fields).flatMap((syntax) => {
    file.checkName(syntax.name);
    const annotations = new Annotations(syntax.annotations, place, file);
    return annotations.has("disabled") ? [] : checkField(syntax, annotations, file);
  });
}
