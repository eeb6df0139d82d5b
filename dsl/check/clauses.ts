/** Mutations and queries: the callables that are made of clauses. */
import type { Entry, Name } from "../ast.ts";
import { grouped, LIMITS } from "../limits.ts";
import type { Concept, Mutation, Query } from "../program.ts";
import type { Clause } from "../syntax/declarations.ts";
import { textsOf } from "./annotations.ts";
import { checkAssignment } from "./assignment.ts";
import { type Catalog, declared, type Item, PLATFORM } from "./catalog.ts";
import { checkKey, findField, findShape } from "./concepts.ts";
import { Inference } from "./expressions.ts";
import { checkFields } from "./fields.ts";
import type { File } from "./file.ts";
import { argumentsType, rowType } from "./types.ts";

type Owner = Item<"mutation" | "query">;
type Common = Pick<Query, keyof Query & keyof Omit<Mutation, "kind">>;

function clause<Kind extends Clause["kind"]>({ syntax }: Owner, kind: Kind): (Clause & { kind: Kind }) | undefined {
  return syntax.clauses.find((candidate): candidate is Clause & { kind: Kind } => candidate.kind === kind);
}

function checkCommon(item: Owner, catalog: Catalog): Common | undefined {
  const { syntax, file, annotations } = item;
  file.refuseRepeats(syntax.clauses.map(({ kind, at }) => ({ text: kind, at })));
  const args = checkFields(clause(item, "args")?.fields ?? [], "argument", file);
  const concept = catalog.concept(syntax.concept, file);
  if (concept === undefined) return undefined;
  const named = clause(item, "shape")?.name;
  const shape = named && findShape(named, concept, file, catalog);
  return { ...declared(item), concept, args, shape, serverOnly: annotations.has("serverOnly") };
}

function checkWrites(entries: Entry[], concept: Concept, inference: Inference): void {
  const { file } = inference;
  file.refuseRepeats(entries.map(({ key }) => key));
  for (const { key, value } of entries) {
    inference.infer(value);
    const field = findField(concept, key, file);
    if (field === undefined) continue;
    if (field.name === "createdAt" || field.name === "updatedAt") {
      file.report(key.at, `${field.name} is set with every write; remove it, or declare a datetime field of your own`);
    } else checkAssignment(value, field, `field ${field.name}`, inference);
  }
}

function checkCreateOnly(names: Name[], { concept, mode }: Mutation, written: Set<string>, file: File): void {
  file.refuseRepeats(names);
  for (const name of names) {
    if (mode === "update") file.report(name.at, "an update creates no row, so it has no @createOnly; use insert");
    else if (findField(concept, name, file) && !written.has(name.text)) {
      file.report(name.at, `this mutation never writes ${name.text}; give it a value in insert { … }`);
    }
  }
}

export function checkMutation(item: Item<"mutation">, catalog: Catalog): Mutation | undefined {
  const { syntax, file } = item;
  const common = checkCommon(item, catalog);
  const [insert, update] = [clause(item, "insert"), clause(item, "update")];
  const write = insert ?? update;
  if (write === undefined)
    return file.report(syntax.name.at, "this mutation writes nothing; add insert { … } or update { … }");
  if (insert && update)
    file.report(update.at, "a mutation has insert or update, not both; insert also merges into a row");
  if (common === undefined) return undefined;
  const { concept } = common;
  if (concept.source.pack !== file.source.pack) {
    const owner = `the pack ${concept.source.pack}`;
    file.report(syntax.concept.at, `only ${owner} may declare mutations on ${concept.name}; call one of its mutations`);
  }
  checkWrites(write.entries, concept, new Inference(file, catalog, argumentsType(common.args)));

  const written = new Set(write.entries.map(({ key }) => key.text));
  const missing = concept.fields.filter(({ name, required }) => required && !written.has(name)).map(({ name }) => name);
  if (!written.has("id")) {
    if (write === update) file.report(write.at, "an update needs the row's id; add id: args.id, or the like");
    else if (missing.length > 0)
      file.report(write.at, `a new ${concept.name} needs ${missing.join(", ")}; add it here`);
  }
  const names = textsOf(item.annotations.get("createOnly"));
  const createOnly = names.map(({ text }) => text);
  const mutation: Mutation = { kind: "mutation", ...common, mode: write.kind, assignments: write.entries, createOnly };
  checkCreateOnly(names, mutation, written, file);
  return mutation;
}

function checkSort(words: Name[], concept: Concept, file: File): Query["sort"] {
  const keys: { name: Name; direction?: "asc" | "desc" }[] = [];
  for (const { text, at } of words) {
    const last = keys.at(-1);
    if (last && !last.direction && /^(asc|desc)(ending)?$/i.test(text)) {
      last.direction = text === "desc" ? "desc" : "asc";
      if (text !== last.direction) file.report(at, 'a direction is "asc" or "desc"');
    } else if (/^-|\s/.test(text))
      file.report(at, 'the direction is a string of its own: sort "row.createdAt", "desc"');
    else keys.push({ name: { text: text.replace(/^row\./, ""), at } });
  }
  checkKey(
    concept,
    keys.map(({ name }) => name),
    "sort",
    file,
  );
  return keys.map(({ name, direction = "asc" }) => ({ field: name.text, direction }));
}

export function checkQuery(item: Item<"query">, catalog: Catalog): Query | undefined {
  const { file } = item;
  const common = checkCommon(item, catalog);
  if (common === undefined) return undefined;
  const { concept, args } = common;
  const count = clause(item, "count") !== undefined;
  for (const kind of ["sort", "paginate", "shape"] as const) {
    const idle = count && clause(item, kind);
    if (idle) file.report(idle.at, `count gives one number for all matching rows; remove ${kind}, or count`);
  }
  const page = clause(item, "paginate");
  if (page && !(Number.isInteger(page.size) && page.size >= 1 && page.size <= LIMITS.rowsPerRun)) {
    file.report(page.at, `paginate takes a whole number from 1 to ${grouped(LIMITS.rowsPerRun)}`);
  }
  const filter = clause(item, "filter")?.value;
  return {
    kind: "query",
    ...common,
    serverOnly: common.serverOnly || (concept.source.pack === PLATFORM && file.source.pack !== PLATFORM),
    filter: filter && new Inference(file, catalog, argumentsType(args)).filter(filter, rowType(concept)),
    sort: checkSort(clause(item, "sort")?.words ?? [], concept, file),
    paginate: page?.size,
    count,
  };
}
