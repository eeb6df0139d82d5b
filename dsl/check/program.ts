/** Checks all declarations, each kind after those that it depends on. */
import type { Name } from "../ast.ts";
import type { Diagnostics } from "../diagnostics.ts";
import type { Extension, ExtensionDeclaration, Logic, Program, SourceFile } from "../program.ts";
import type { Declaration } from "../syntax/declarations.ts";
import { Annotations } from "./annotations.ts";
import { checkAutomation } from "./automations.ts";
import { checkBody } from "./body.ts";
import { inCallOrder } from "./call-order.ts";
import { Catalog, declared, type Item, type Plugin } from "./catalog.ts";
import { checkMutation, checkQuery } from "./clauses.ts";
import { checkConcept, checkShape } from "./concepts.ts";
import { Inference } from "./expressions.ts";
import { checkFields } from "./fields.ts";
import { choices, File } from "./file.ts";
import { argumentsType } from "./types.ts";

function enter(syntax: Declaration, file: File, catalog: Catalog): void {
  if (syntax.kind === "use") return;
  let head: Name[] = [];
  if (syntax.kind === "broken") head = syntax.head;
  else if (syntax.kind === "extension") head = [syntax.keyword, syntax.name];
  const [keyword] = head;
  const message = keyword && catalog.keywordProblem(keyword.text);
  if (keyword && message) file.report(keyword.at, message);
  else if (syntax.kind === "broken") for (const problem of syntax.problems) file.report(problem.at, problem.message);
  else {
    catalog.add({ syntax, file, annotations: new Annotations(syntax.annotations, syntax.kind, file) });
    return;
  }
  catalog.excuse(head.slice(-1));
}

function checkPackNames(files: File[]): Set<string> {
  const packs = new Map<string, string>();
  for (const file of new Map(files.toReversed().map((first) => [first.source.pack, first])).values()) {
    const { pack } = file.source;
    const other = packs.get(pack.toLowerCase());
    if (other) file.report(0, `the packs ${pack} and ${other} differ only in letter case; rename one folder`);
    file.checkName({ text: pack, at: 0 });
    packs.set(pack.toLowerCase(), pack);
  }
  return new Set(files.map(({ source }) => source.pack));
}

function checkExtension(item: Item<"extension">, extension: Extension): ExtensionDeclaration {
  const { syntax, file } = item;
  const { errors } = file;
  const keys = syntax.entries.map(({ key }) => key);
  for (const { text, at } of keys.filter((key) => !extension.keys.includes(key.text))) {
    file.report(at, `a ${extension.keyword} has no key ${text}${choices(text, extension.keys, "it has")}`);
  }
  const settings = file.constants(syntax.entries);
  for (const { key, message } of file.errors === errors ? extension.check(settings) : []) {
    file.report((keys.find(({ text }) => text === key) ?? syntax.name).at, message);
  }
  return { ...declared(item), keyword: extension.keyword, settings };
}

function checkLogic(item: Item<"logic">, catalog: Catalog): Logic {
  const { syntax, file, annotations } = item;
  const args = checkFields(syntax.args, "argument", file);
  const returns = checkBody(syntax.body, new Inference(file, catalog, argumentsType(args)));
  return {
    kind: "logic",
    ...declared(item),
    args,
    serverOnly: annotations.has("serverOnly"),
    body: syntax.body,
    returns,
  };
}

/** The program is whole only if nothing was reported. */
export function checkProgram(trees: Map<SourceFile, Declaration[]>, plugin: Plugin, diagnostics: Diagnostics): Program {
  const catalog = new Catalog(plugin);
  const files = new Map([...trees].map(([source, declarations]) => [new File(source, diagnostics), declarations]));
  const packs = checkPackNames([...files.keys()]);
  for (const [file, declarations] of files) for (const syntax of declarations) enter(syntax, file, catalog);
  for (const [file, declarations] of files) {
    for (const syntax of declarations) if (syntax.kind === "use") catalog.import(syntax, file, packs);
  }

  const { program } = catalog;
  const keep = <Found extends { name: string }>(into: Map<string, Found>, found: Found | undefined): unknown =>
    found && into.set(found.name, found);
  for (const concept of catalog.all("concept").map(checkConcept)) program.concepts.set(concept.id, concept);
  for (const item of catalog.all("shape")) checkShape(item, catalog);
  for (const extension of plugin.extensions) {
    const items = catalog.all("extension").filter(({ syntax }) => syntax.keyword.text === extension.keyword);
    for (const item of items) program.declarations.push(checkExtension(item, extension));
  }
  for (const item of catalog.all("mutation")) keep(program.callables, checkMutation(item, catalog));
  for (const item of catalog.all("query")) keep(program.callables, checkQuery(item, catalog));
  for (const item of inCallOrder(catalog.all("logic"))) keep(program.callables, checkLogic(item, catalog));
  for (const item of catalog.all("automation")) keep(program.automations, checkAutomation(item, catalog));
  return program;
}
