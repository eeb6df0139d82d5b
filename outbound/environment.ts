import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { MemqlError, messageOf } from "../dsl/errors.ts";
import type { Environment } from "./settings.ts";

/** One assignment, whose quoted value may span lines, or else any one line. */
const STATEMENT = /^[^\S\n]*(?:export[^\S\n]+)?([\w.-]+)[^\S\n]*=[^\S\n]*("[^"]*"|'[^']*'|`[^`]*`)?(.*)$|^.+$/gm;

/** The variables of `folder/.env`, if there is one, under those of the real environment. */
export function loadEnvironment(folder: string, real: Environment): Environment {
  const path = join(folder, ".env");
  const defined = Object.entries(real).filter(([, value]) => value !== undefined);
  return { ...parseFile(path, readText(path)), ...Object.fromEntries(defined) };
}

function readText(path: string): string {
  try {
    // A Python virtual environment is often a folder of this name.
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory() !== false) return "";
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
    if (text.includes("\0")) throw new Error("it holds NUL bytes, as UTF-16 does");
    return text.replace(/\r\n?/g, "\n");
  } catch (error) {
    throw new MemqlError("invalidSetting", `${path} cannot be read as UTF-8 text: ${messageOf(error)}`);
  }
}

/**
 * `parseEnv` silently skips a stray line and cuts a value at a `#`, so each statement is judged before it gets there.
 * The file may be the application's too, so only our lines are judged.
 */
function parseFile(path: string, text: string): Environment {
  const values: Record<string, string | undefined> = {};
  const problems: string[] = [];
  for (const { 0: statement, 1: name, 2: quoted = "", 3: rest = "", index } of text.matchAll(STATEMENT)) {
    const problem = name === undefined ? checkStray(statement) : checkValue(name, quoted, rest);
    if (problem !== undefined) problems.push(`${path}:${text.slice(0, index).split("\n").length}: ${problem}`);
    else if (name !== undefined)
      Object.assign(values, parseEnv(`${name}=${quoted || rest.replace(/\s*(#.*)?$/, "")}\n`));
  }
  if (problems.length > 0) throw new MemqlError("invalidSetting", problems.join("\n"));
  return values;
}

function checkStray(line: string): string | undefined {
  const [, name] = /^\s*(?:(?:export|set)\s+)?(MEMQL_\w+)/i.exec(line) ?? [];
  return name === undefined ? undefined : `write ${name}=value`;
}

function checkValue(name: string, quoted: string, rest: string): string | undefined {
  if (!name.startsWith("MEMQL_")) return undefined;
  if (quoted ? !/^\s*(#|$)/.test(rest) : /^["'`]/.test(rest)) {
    return `the quotes of ${name} do not enclose its whole value; put a value that holds double quotes in single ones`;
  }
  if (!quoted && /^[^#]*[^\s#]#|^#\S/.test(rest)) {
    return `the # in the value of ${name} would start a comment; quote the value, or put a space around the #`;
  }
  return undefined;
}
