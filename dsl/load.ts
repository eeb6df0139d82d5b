/** Source files to a checked program. */
import { dirname } from "node:path";
import { PLATFORM, type Plugin } from "./check/catalog.ts";
import { checkProgram } from "./check/program.ts";
import { Diagnostics } from "./diagnostics.ts";
import { MemqlError } from "./errors.ts";
import { LIMITS } from "./limits.ts";
import { TOO_LONG } from "./packs.ts";
import type { Program, SourceFile } from "./program.ts";
import { TreeCache } from "./syntax/cache.ts";
import type { Declaration } from "./syntax/declarations.ts";
import { parseFile } from "./syntax/parse.ts";

export interface LoadOptions extends Partial<Plugin> {
  sources: SourceFile[];
  /** The folder for parsed files, or false for none. By default it is in the user's cache folder. */
  cache?: string | false;
}

/** A product's pack with the platform's name would get its rights too. */
function refuseSecondPlatform(sources: SourceFile[]): void {
  const folders = new Set(sources.flatMap(({ pack, path }) => (pack === PLATFORM ? dirname(path) : [])));
  if (folders.size < 2) return;
  const message = `the pack name ${PLATFORM} is reserved, and both ${[...folders].join(" and ")} have it; rename yours`;
  throw new MemqlError("invalidPack", message);
}

function parseAll(sources: SourceFile[], cache: TreeCache | undefined): Map<SourceFile, Declaration[]> {
  const trees = new Map<SourceFile, Declaration[]>();
  let isCacheLarger = false;
  for (const source of sources) {
    if (source.text.length > LIMITS.sourceSize) throw new MemqlError("invalidPack", `${source.path} ${TOO_LONG}`);
    const cached = cache?.read(source.text);
    const declarations = cached ?? parseFile(source.text);
    if (cached === undefined && declarations.every(({ kind }) => kind !== "broken")) {
      cache?.write(source.text, declarations);
      isCacheLarger = true;
    }
    trees.set(source, declarations);
  }
  if (isCacheLarger) cache?.prune();
  return trees;
}

/** Throws a `PackError` that holds everything that is wrong. */
export function loadProgram(options: LoadOptions): Program {
  const { sources, natives = [], extensions = [], eventless = [], cache } = options;
  refuseSecondPlatform(sources);
  const trees = parseAll(sources, cache === false ? undefined : TreeCache.open(cache));
  const diagnostics = new Diagnostics(sources);
  const program = checkProgram(trees, { natives, extensions, eventless }, diagnostics);
  diagnostics.throwIfAny();
  return program;
}
