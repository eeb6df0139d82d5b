/** Concepts and their shapes. */
import type { Name } from "../ast.ts";
import { LIMITS } from "../limits.ts";
import type { Concept, Field, Shape } from "../program.ts";
import { textsOf } from "./annotations.ts";
import { type Catalog, conceptId, declared, type Item } from "./catalog.ts";
import { checkFields } from "./fields.ts";
import { choices, type File } from "./file.ts";
import { fieldsOf, ROW_FIELDS } from "./types.ts";

export function findField(concept: Concept, { text, at }: Name, file: File): Field | undefined {
  const fields = fieldsOf(concept);
  const found = fields.find(({ name }) => name === text);
  if (found !== undefined) return found;
  const names = fields.map(({ name }) => name);
  return file.report(at, `${concept.name} has no field ${text}${choices(text, names, "it has")}`);
}

/** The fields of an index, for `@unique` or `sort`. */
export function checkKey(concept: Concept, names: Name[], user: string, file: File): void {
  file.refuseRepeats(names);
  const excess = names[LIMITS.keyFields];
  if (excess) file.report(excess.at, `${user} takes at most ${LIMITS.keyFields} fields; remove some`);
  for (const name of names) {
    const field = findField(concept, name, file);
    if (field === undefined || !(field.large || ["object", "any", "list"].includes(field.type.kind))) continue;
    const what = field.large ? "is @large" : `has the type ${field.type.kind}`;
    file.report(name.at, `${user} cannot use ${name.text}, which ${what}; keep the key in a plain field of its own`);
  }
}

function checkColumnNames(names: Name[], file: File): void {
  const taken = new Map<string, string>();
  for (const { text, at } of names) {
    const folded = text.toLowerCase();
    const own = ROW_FIELDS.find(({ name }) => name.toLowerCase() === folded);
    const other = taken.get(folded) ?? text;
    if (own) file.report(at, `every row has ${own.name} already; remove this field, or rename it`);
    if (other !== text) file.report(at, `${text} differs only in letter case from ${other}; rename one of them`);
    taken.set(folded, text);
  }
}

export function checkConcept(item: Item<"concept">): Concept {
  const { syntax, file, annotations } = item;
  const keys = annotations.all("unique").map(textsOf);
  const concept: Concept = {
    ...declared(item),
    id: conceptId(file.source.pack, syntax.name.text),
    fields: checkFields(syntax.fields, "field", file),
    unique: keys.map((key) => key.map(({ text }) => text)),
  };
  checkColumnNames(
    syntax.fields.map(({ name }) => name),
    file,
  );
  for (const key of keys) checkKey(concept, key, "@unique", file);
  return concept;
}

function pathsOf({ syntax }: Item<"shape">): Name[][] {
  return syntax.paths.map((path) => (path.length > 1 && path[0]?.text === "row" ? path.slice(1) : path));
}

export function checkShape(item: Item<"shape">, catalog: Catalog): void {
  const { syntax, file } = item;
  const concept = catalog.concept(syntax.concept, file);
  const paths = pathsOf(item);
  if (paths.length === 0) file.report(syntax.name.at, "this shape is empty; list the fields to keep, such as row.id");
  file.refuseRepeats(paths.flatMap((path) => path.slice(-1)));
  for (const [first, second] of paths) {
    const field = concept && first && findField(concept, first, file);
    if (field && second && field.type.kind !== "object" && field.type.kind !== "any") {
      file.report(second.at, `${field.name} has the type ${field.type.kind}, which has no fields; end the path there`);
    }
  }
}

/** The shape that a query or a mutation names. */
export function findShape(name: Name, concept: Concept, file: File, catalog: Catalog): Shape | undefined {
  const item = catalog.find("shape", name, file) as Item<"shape"> | undefined;
  const own = item && catalog.concept(item.syntax.concept, item.file);
  if (item === undefined || own === undefined) return undefined;
  if (own === concept) return pathsOf(item).map((path) => path.map(({ text }) => text));
  return file.report(name.at, `${name.text} is a shape of ${own.id}; declare one of ${concept.name}`);
}
