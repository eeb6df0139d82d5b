/** The platform pack and the product's packs, as one checked program. */
import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { loadProgram, type Program, readPack, readPacks, type SourceFile } from "../dsl/index.ts";
import type { Channel } from "./channels/channel.ts";
import { channelExtension, toChannel } from "./channels/declaration.ts";
import { ATTEMPT_CONCEPT } from "./rows/platform.ts";
import { SIGNATURES } from "./rows/signatures.ts";

export const PACKAGE_ROOT = dirname(createRequire(import.meta.url).resolve("memql-outbound/package.json"));

const DEFAULT_FOLDER = "packs";
const PLATFORM_FOLDER = join(PACKAGE_ROOT, "packs", "platform");

function productSources(folder: string | undefined): SourceFile[] {
  const from = folder ?? (existsSync(DEFAULT_FOLDER) ? DEFAULT_FOLDER : undefined);
  if (from === undefined) return [];
  const sources = readPacks(from);
  // The package's own packs folder holds the platform pack beside the examples.
  const isOwn = realpathSync(from) === dirname(PLATFORM_FOLDER);
  return isOwn ? sources.filter(({ pack }) => pack !== "platform") : sources;
}

/** The platform pack with these files of the product's. */
export function loadSources(product: SourceFile[]): Program {
  return loadProgram({
    sources: [...readPack(PLATFORM_FOLDER, "platform"), ...product],
    natives: Object.values(SIGNATURES),
    extensions: [channelExtension],
    eventless: [ATTEMPT_CONCEPT],
  });
}

/** With no folder, `packs` is read if it exists. Throws a `PackError` with all that is wrong. */
export function loadPacks(folder: string | undefined): Program {
  return loadSources(productSources(folder));
}

export function channelsOf(program: Program): Map<string, Channel> {
  return new Map(program.declarations.map((declaration) => [declaration.name, toChannel(declaration)]));
}
