/** Every declared name, and which of them a file can see. */
import type { Name } from "../ast.ts";
import { locate } from "../locate.ts";
import { suggest } from "../nearest.ts";
import type { Concept, Declared, Extension, NativeSignature, Program } from "../program.ts";
import { FUNCTIONS } from "../runtime/functions.ts";
import { type Declaration, KEYWORDS, type Named } from "../syntax/declarations.ts";
import type { Annotations } from "./annotations.ts";
import { choices, type File } from "./file.ts";

export const PLATFORM = "platform";

/** What the host adds to the language. */
export interface Plugin {
  natives: readonly NativeSignature[];
  extensions: readonly Extension[];
  /** The ids of concepts that no trigger may name. */
  eventless: readonly string[];
}

export interface Item<Kind extends Named["kind"] = Named["kind"]> {
  syntax: Named & { kind: Kind };
  file: File;
  annotations: Annotations;
}

/** Concepts and shapes are named within their pack; the names in every other space are global. */
type Space = "concept" | "shape" | "callable" | (string & {});

const OTHER_MEMQL = /^(builtin|tool|prompt|provider|spec|trait|policy|seed|action|capability|agent|rule|func)$/;

export const conceptId = (pack: string, name: string): string => `v1:${pack}:${name}`;
export const isDisabled = ({ annotations }: Item): boolean => annotations.has("disabled");

export function declared({ syntax, file, annotations }: Item): Declared {
  const description = annotations.text("description")?.text ?? syntax.doc;
  return { name: syntax.name.text, source: file.source, at: syntax.name.at, description };
}

function spaceOf(syntax: Named): Space {
  if (syntax.kind === "extension") return syntax.keyword.text;
  return syntax.kind === "concept" || syntax.kind === "shape" ? syntax.kind : "callable";
}

export class Catalog {
  readonly plugin: Plugin;
  /** Filled as the declarations are checked. */
  readonly program: Program;
  readonly #items: Item[] = [];
  /** By the name in lower case. */
  readonly #named = new Map<string, Item[]>();
  /** Names whose own error is reported already. */
  readonly #excused = new Set<string>();

  constructor(plugin: Plugin) {
    this.plugin = plugin;
    const callables = new Map(plugin.natives.map((native) => [native.name, native]));
    this.program = { concepts: new Map(), callables, automations: new Map(), declarations: [], disabled: new Set() };
  }

  excuse(names: Name[]): void {
    for (const { text } of names) this.#excused.add(text);
  }

  isExcused(name: string): boolean {
    return this.#excused.has(name);
  }

  /** Why no declaration can start with this word. */
  keywordProblem(word: string): string | undefined {
    const keywords = [...KEYWORDS, ...this.plugin.extensions.map(({ keyword }) => keyword), "use"];
    if (keywords.includes(word)) return undefined;
    if (OTHER_MEMQL.test(word)) return `MemQL's ${word} is not part of this dialect, which has ${keywords.join(", ")}`;
    return `${word} cannot start a declaration${choices(word, keywords, "write one of")}`;
  }

  add(item: Item): void {
    const { name } = item.syntax;
    item.file.checkName(name);
    const problem = this.#clash(item);
    if (problem !== undefined) {
      item.file.report(name.at, problem);
      return;
    }
    this.#items.push(item);
    this.#named.getOrInsert(name.text.toLowerCase(), []).push(item);
    if (isDisabled(item) && spaceOf(item.syntax) === "callable") this.program.disabled.add(name.text);
  }

  #clash({ syntax, file }: Item): string | undefined {
    const { text } = syntax.name;
    const space = spaceOf(syntax);
    if (space === "callable" && (FUNCTIONS.has(text) || this.program.callables.has(text))) {
      return `${text} is built in; choose another name`;
    }
    const isGlobal = space !== "concept" && space !== "shape";
    const other = this.#named.get(text.toLowerCase())?.find((rival) => {
      if (spaceOf(rival.syntax) !== space || (space !== "concept" && rival.syntax.name.text !== text)) return false;
      return isGlobal || rival.file.source.pack === file.source.pack;
    });
    if (other === undefined) return undefined;
    const { name } = other.syntax;
    const how = name.text === text ? "is already declared" : `differs only in letter case from ${name.text}`;
    return `${text} ${how} at ${locate(other.file.source, name.at)}; rename one of them`;
  }

  /** Those that are not disabled. */
  all<Kind extends Named["kind"]>(kind: Kind): Item<Kind>[] {
    return this.#items.filter((item) => item.syntax.kind === kind && !isDisabled(item)) as Item<Kind>[];
  }

  named(name: string, space?: Space): Item[] {
    const namesakes = this.#named.get(name.toLowerCase()) ?? [];
    return namesakes.filter(({ syntax }) => syntax.name.text === name && (!space || spaceOf(syntax) === space));
  }

  names(space: Space): string[] {
    const names = this.#items.flatMap(({ syntax }) => (spaceOf(syntax) === space ? syntax.name.text : []));
    return space === "callable" ? [...this.plugin.natives.map(({ name }) => name), ...names] : names;
  }

  import({ pack, names }: Extract<Declaration, { kind: "use" }>, file: File, packs: Set<string>): void {
    if (!packs.has(pack.text)) {
      file.report(pack.at, `there is no pack ${pack.text}${choices(pack.text, packs, "the packs are")}`);
      this.excuse(names);
      return;
    }
    const isThere = (item: Item): boolean => item.file.source.pack === pack.text;
    for (const { text, at } of names) {
      const isNative = pack.text === PLATFORM && this.program.callables.has(text);
      if (!isNative && !this.named(text).some(isThere) && !this.isExcused(text)) {
        const known = this.#items.filter(isThere).map(({ syntax }) => syntax.name.text);
        file.report(at, `the pack ${pack.text} has no ${text}${choices(text, known, "it has")}`);
      }
      const spaces = this.named(text).flatMap((item) => (isThere(item) ? spaceOf(item.syntax) : []));
      const isTaken = spaces.some((space) =>
        this.named(text, space).some((own) => own.file.source.pack === file.source.pack),
      );
      if ((file.imports.get(text) ?? pack.text) !== pack.text || (isTaken && pack.text !== file.source.pack)) {
        file.report(at, `${text} already means something else in this file; rename one of them`);
      }
      file.imports.set(text, pack.text);
    }
  }

  /** Reports why, when it gives nothing. */
  find(space: Space, { text, at }: Name, file: File, noun = space): Item | undefined {
    const candidates = this.named(text, space);
    const [item] = [file.source.pack, file.imports.get(text), PLATFORM].flatMap((pack) =>
      candidates.filter((candidate) => candidate.file.source.pack === pack),
    );
    if (item !== undefined) {
      return isDisabled(item) ? file.report(at, `${text} is @disabled; enable it, or disable this too`) : item;
    }
    if (this.isExcused(text)) return undefined;
    const [foreign] = candidates;
    if (foreign === undefined) {
      return file.report(at, `there is no ${noun} ${text}${suggest(text, this.names(space)) || "; declare it"}`);
    }
    const { pack } = foreign.file.source;
    const group = foreign.syntax.kind === "logic" ? "logic" : `${foreign.syntax.kind.replace(/y$/, "ie")}s`;
    return file.report(at, `${text} belongs to the pack ${pack}; add use ${pack}.${group}.{ ${text} } to this file`);
  }

  concept(name: Name, file: File): Concept | undefined {
    const item = this.find("concept", name, file);
    return item && this.program.concepts.get(conceptId(item.file.source.pack, name.text));
  }
}
