/** Writes a program's callables as TypeScript, so that `outbox.call` checks names, arguments and results. */
import { resultOf, type Type } from "./check/types.ts";
import type { Callable, Field, FieldType, Program } from "./program.ts";

const INDENT = "  ";
const PLAIN = {
  string: "string",
  datetime: "string",
  number: "number",
  bool: "boolean",
  any: "unknown",
  none: "never",
};

const keyOf = (name: string): string => (/^[A-Za-z_]\w*$/.test(name) ? name : JSON.stringify(name));
const unionOf = (values: string[]): string => values.map((value) => JSON.stringify(value)).join(" | ");

function member(name: string, isOptional: boolean, type: string, description?: string): string {
  const comment = description ? `/** ${description.replace(/\s+/g, " ").replaceAll("*/", "*\\/")} */\n` : "";
  return `${comment}${keyOf(name)}${isOptional ? "?" : ""}: ${type};`;
}

function braces(members: string[]): string {
  if (members.length === 0) return "Record<string, never>";
  return `{\n${INDENT}${members.join("\n").replaceAll("\n", `\n${INDENT}`)}\n}`;
}

function argumentType(type: FieldType): string {
  switch (type.kind) {
    case "int":
    case "float":
      return "number";
    case "datetime":
      return "string | Date";
    case "object":
      return "object";
    case "enum":
      return unionOf(type.values);
    case "list":
      return `ReadonlyArray<${argumentType(type.item)}>`;
    default:
      return PLAIN[type.kind];
  }
}

function argument({ name, type, required, description }: Field): string {
  const written = argumentType(type);
  return member(
    name,
    !required,
    required || type.kind === "any" ? written : `${written} | null | undefined`,
    description,
  );
}

function presentType(type: Type): string {
  if (type.kind === "enum") return unionOf(type.values);
  if (type.kind === "list") return `Array<${resultType(type.item)}>`;
  if (type.kind !== "map") return PLAIN[type.kind];
  if (type.fields === undefined) return "Record<string, unknown>";
  return braces([...type.fields].map(([name, field]) => member(name, field.absent === true, resultType(field))));
}

function resultType(type: Type): string {
  if (!type.nil || type.kind === "any") return presentType(type);
  return type.kind === "none" ? "null" : `${presentType(type)} | null`;
}

function call(callable: Callable): string {
  const result = resultOf(callable);
  // A caller gets null where a body would see an absent value.
  const returned = resultType({ ...result, nil: result.nil || result.absent });
  const members = [member("args", false, braces(callable.args.map(argument))), member("result", false, returned)];
  return member(callable.name, false, braces(members), callable.description);
}

export function generateTypes(program: Program): string {
  const callables = [...program.callables.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  const calls = `interface Calls ${callables.length === 0 ? "{}" : braces(callables.map(call))}`;
  return [
    "// Written by `memql-outbound types`. Run it again when the packs change.",
    'import type {} from "memql-outbound";',
    "",
    `declare module "memql-outbound" ${braces([calls])}`,
    "",
  ].join("\n");
}
