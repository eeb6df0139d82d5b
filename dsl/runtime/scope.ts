import type { Offset } from "../ast.ts";
import { MemqlError } from "../errors.ts";
import { locate } from "../locate.ts";
import type { SourceFile } from "../program.ts";
import { Fault } from "./run.ts";

/** Gives the names of one body their slots in its frame. */
export class Scope {
  readonly source: SourceFile;
  readonly #slots = new Map<string, number>();
  readonly #parameters: { name: string; slot: number }[] = [];
  #size = 0;

  constructor(source: SourceFile) {
    this.source = source;
  }

  /** The same name gives the same slot. */
  declare(name: string): number {
    let slot = this.#slots.get(name);
    if (slot === undefined) {
      slot = this.#size++;
      this.#slots.set(name, slot);
    }
    return slot;
  }

  resolve(name: string): number {
    return this.#parameters.findLast((parameter) => parameter.name === name)?.slot ?? this.declare(name);
  }

  /** Compiles a lambda's body. Its parameters take slots of their own, in a row that starts at `firstSlot`. */
  withParameters<Result>(names: string[], compile: (firstSlot: number) => Result): Result {
    const firstSlot = this.#size;
    for (const name of names) this.#parameters.push({ name, slot: this.#size++ });
    const result = compile(firstSlot);
    this.#parameters.length -= names.length;
    return result;
  }

  /** The error with its place in front, unless it has one already. */
  place(error: unknown, at: Offset): unknown {
    return error instanceof Fault ? new MemqlError(error.code, `${locate(this.source, at)}: ${error.message}`) : error;
  }
}
