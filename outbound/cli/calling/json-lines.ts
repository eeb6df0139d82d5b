import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { isMap, MemqlError, messageOf, type Value } from "../../../dsl/index.ts";
import { BatchError } from "../../../engine/caller.ts";
import { counted, note } from "../terminal/output.ts";

const MOST_MEGABYTES = 256;
const MOST_RECORDS = 1_000_000;
const SPLIT = "split it into several files";

export interface Line {
  /** Such as `orders.jsonl, line 3`. */
  place: string;
  args: Value;
}

function refuse(message: string): never {
  throw new MemqlError("invalidArgument", message);
}

function refuseLine(place: string, reason: string): never {
  return refuse(`${place}: ${reason}; nothing was written`);
}

/** The parser's own message is left out: it quotes the text, which may be a business document. */
export function parseArguments(text: string, place: string, fix: string): Value {
  if (text.startsWith("[")) refuseLine(place, `a JSON list, not an object; ${fix}`);
  let value: Value;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const [, offset] = / at position (\d+)/.exec(messageOf(error)) ?? [];
    return refuseLine(place, `not valid JSON${offset ? ` at character ${Number(offset) + 1}` : ""}; ${fix}`);
  }
  return isMap(value) ? value : refuseLine(place, `not a JSON object; ${fix}`);
}

/** As bytes, so that a line in another encoding is named and not mended, and U+2028 in a string ends no line. */
async function* rawLines(path: string, name: string): AsyncGenerator<Buffer> {
  const input: Readable = (path === "-" ? process.stdin : createReadStream(path)).setEncoding("latin1");
  const lines = createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY });
  let size = 0;
  input.on("data", (chunk: string) => {
    size += chunk.length;
    if (size > MOST_MEGABYTES * 1e6) input.destroy(new Error(`it is over ${MOST_MEGABYTES} MB; ${SPLIT}`));
  });
  try {
    for await (const line of lines) yield Buffer.from(line, "latin1");
  } catch (error) {
    refuse(`${name} cannot be read: ${messageOf(error)}`);
  } finally {
    input.destroy();
  }
}

/** The records of a JSON Lines file, or of stdin for `-`. */
export async function readJsonLines(path: string): Promise<Line[]> {
  const name = path === "-" ? "stdin" : path;
  const lines: Line[] = [];
  let number = 0;
  for await (const bytes of rawLines(path, name)) {
    const place = `${name}, line ${++number}`;
    if (!isUtf8(bytes) || bytes.includes(0)) refuseLine(place, "not UTF-8 text; save the file with the encoding UTF-8");
    // This takes off a byte order mark too, which files that were joined have on later lines.
    const text = bytes.toString().trim();
    if (text === "") continue;
    if (lines.length === MOST_RECORDS) refuse(`${name} has over ${counted(MOST_RECORDS, "record")}; ${SPLIT}`);
    lines.push({ place, args: parseArguments(text, place, "write one whole object of arguments on each line") });
  }
  if (lines.length === 0) note(`warning: ${name} has no records`);
  return lines;
}

/** Gives the failure of one call among several the line of its record. */
export function blame(error: unknown, lines: Line[]): never {
  const line = error instanceof BatchError ? lines[error.index] : undefined;
  if (line && error instanceof BatchError) refuseLine(line.place, error.reason);
  throw error;
}
