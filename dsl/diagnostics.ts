import type { Offset } from "./ast.ts";
import { MemqlError } from "./errors.ts";
import { LIMITS } from "./limits.ts";
import { positionsIn } from "./locate.ts";
import type { SourceFile } from "./program.ts";

export interface Diagnostic {
  file: string;
  line: number;
  column: number;
  message: string;
  sourceLine: string;
}

const SHOWN_AROUND = 100;

/** Source text cannot drive the terminal that shows it. */
function printable(text: string): string {
  return text.toWellFormed().replace(/(?![\t])[\p{Cc}\p{Bidi_Control}]/gu, "\uFFFD");
}

export function formatDiagnostic({ file, line, column, message, sourceLine }: Diagnostic): string {
  const start = Math.max(0, column - 1 - SHOWN_AROUND);
  const shown = printable(sourceLine.slice(start, column + SHOWN_AROUND));
  const padding = shown.slice(0, column - 1 - start).replace(/[^\t]/gu, " ");
  return `${printable(`${file}:${line}:${column}: ${message}`)}\n  ${shown}\n  ${padding}^`;
}

/** The packs do not pass the checker. The message shows every diagnostic with its source line. */
export class PackError extends MemqlError {
  override readonly name = "PackError";
  readonly diagnostics: Diagnostic[];

  constructor(diagnostics: Diagnostic[]) {
    const shown = diagnostics.map(formatDiagnostic);
    if (diagnostics.length >= LIMITS.diagnostics) shown.push(`Checking stops at ${LIMITS.diagnostics} errors.`);
    super("invalidPack", shown.join("\n\n"));
    this.diagnostics = diagnostics;
  }
}

/** Gathers what is wrong with some sources. */
export class Diagnostics {
  readonly #found: Map<SourceFile, Map<Offset, string[]>>;
  #count = 0;

  constructor(sources: SourceFile[]) {
    this.#found = new Map(sources.map((source) => [source, new Map()]));
  }

  add(source: SourceFile, at: Offset, message: string): void {
    const messages = this.#found.get(source)?.get(at) ?? [];
    if (messages.includes(message)) return;
    this.#found.get(source)?.set(at, [...messages, message]);
    if (++this.#count >= LIMITS.diagnostics) this.throwIfAny();
  }

  /** In the order of the files, and of the text in each. */
  throwIfAny(): void {
    if (this.#count === 0) return;
    const diagnostics = [...this.#found].flatMap(([{ path, text }, found]) => {
      const positionOf = positionsIn(found.size === 0 ? "" : text);
      return [...found]
        .sort(([a], [b]) => a - b)
        .flatMap(([at, messages]) => messages.map((message) => ({ file: path, ...positionOf(at), message })));
    });
    throw new PackError(diagnostics);
  }
}
