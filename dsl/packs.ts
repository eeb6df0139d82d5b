/** Finds and reads the `.memql` files of packs. */
import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { MemqlError, messageOf } from "./errors.ts";
import { grouped, LIMITS } from "./limits.ts";
import type { SourceFile } from "./program.ts";

const PACK_NAME = /^[A-Za-z]\w*(-([A-Za-z]\w*|[1-9]\d{0,8}))*$/;
const MOST_BYTES_PER_CHARACTER = 3;

export const TOO_LONG = `is longer than ${grouped(LIMITS.sourceSize)} characters; split it into several files`;

function refuse(message: string): never {
  throw new MemqlError("invalidPack", message);
}

function reading<Result>(path: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    return refuse(`${path} cannot be read (${messageOf(error)}); check the path and its permissions`);
  }
}

const isSource = (name: string): boolean => name.toLowerCase().endsWith(".memql");
const isFolder = (path: string): boolean =>
  reading(path, () => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true);

/** Hidden entries are editors' and orchestrators' copies of the real files. */
function entriesOf(folder: string): string[] {
  const names = reading(folder, () => readdirSync(folder));
  return names.filter((name) => !name.startsWith(".") && name !== "node_modules").sort();
}

function sourcesUnder(folder: string, visited: Set<string>): string[] {
  const real = realpathSync(folder);
  if (visited.has(real)) return [];
  visited.add(real);
  return entriesOf(folder).flatMap((name) => {
    const path = join(folder, name);
    if (isFolder(path)) return sourcesUnder(path, visited);
    return isSource(name) ? [path] : [];
  });
}

function readText(path: string): string {
  if (reading(path, () => statSync(path).size) > LIMITS.sourceSize * MOST_BYTES_PER_CHARACTER)
    refuse(`${path} ${TOO_LONG}`);
  const bytes = reading(path, () => readFileSync(path));
  if (!isUtf8(bytes) || bytes.includes(0)) refuse(`${path} is not UTF-8 text; save it again with the encoding UTF-8`);
  return new TextDecoder().decode(bytes);
}

/** The files of one pack, at any depth under `folder`. */
export function readPack(folder: string, pack: string): SourceFile[] {
  if (!isFolder(folder)) refuse(`there is no folder ${folder} for the pack ${pack}; create it, or correct the path`);
  const paths = sourcesUnder(folder, new Set());
  if (paths.length > 0 && (pack.length > LIMITS.nameLength || !PACK_NAME.test(pack))) {
    const rule = `a letter, then letters, digits, _ or -, up to ${LIMITS.nameLength} in all`;
    refuse(`${folder}: "${pack}" cannot be a pack's name, which is its namespace; rename the folder (${rule})`);
  }
  return paths.map((path) => ({ pack, path, text: readText(path) }));
}

/** Each subfolder is a pack. */
export function readPacks(folder: string): SourceFile[] {
  if (!isFolder(folder)) refuse(`there is no packs folder ${folder}; create it, or correct the path`);
  return entriesOf(folder).flatMap((name) => {
    const path = join(folder, name);
    if (isFolder(path)) return readPack(path, name);
    if (!isSource(name)) return [];
    return refuse(`${path} is in no pack; move it into a subfolder, such as ${join(folder, "shop", name)}`);
  });
}
