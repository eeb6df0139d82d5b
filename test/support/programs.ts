import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";

const DEBIAN_POSTGRES = "/usr/lib/postgresql";

function folders() {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).sort().reverse() : [];
  const path = (process.env.PATH ?? "").split(delimiter);
  return [...path, "/usr/sbin", ...versions.map((version) => join(DEBIAN_POSTGRES, version, "bin"))];
}

export function findProgram(program: string): string | undefined {
  return folders()
    .map((folder) => join(folder, program))
    .find((path) => existsSync(path));
}

/** The program's path. Without it, CI fails, and elsewhere the caller skips `what`: `describe.skipIf(!path)`. */
export function needs(program: string, what: string): string | undefined {
  const path = findProgram(program);
  if (path) return path;
  if (process.env.CI) throw new Error(`${program} is not installed, and CI must test ${what}`);
  process.stderr.write(`\n!!! SKIPPED: ${what}, because ${program} is not installed\n\n`);
  return undefined;
}
