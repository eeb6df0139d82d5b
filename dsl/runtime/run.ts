/** What one run may spend, and how its work is counted. */
import { MemqlError } from "../errors.ts";
import { grouped, LIMITS } from "../limits.ts";
import type { Value } from "../values.ts";

export interface Run {
  now: string;
  /** By name, without the `MEMQL_VAR_` prefix. */
  variables: ReadonlyMap<string, string>;
  /** Spent so far: a run starts at 0. */
  steps: number;
}

export interface Frame {
  slots: Value[];
  run: Run;
}

export type Evaluator<Result = Value> = (frame: Frame) => Result;

/** An error that does not know its place yet. The innermost expression around it adds one. */
export class Fault extends MemqlError {}

export function fail(message: string): never {
  throw new Fault("runFailed", message);
}

export function exceed(message: string): never {
  throw new Fault("limitExceeded", message);
}

export function spend(run: Run, steps: number): void {
  run.steps += steps;
  if (run.steps > LIMITS.steps) {
    exceed(`this run took more than ${grouped(LIMITS.steps)} steps; do less in one call, or work through pages`);
  }
}

export function checkLength(length: number): void {
  if (length > LIMITS.stringLength) {
    exceed(`the text would be longer than ${grouped(LIMITS.stringLength)} characters; build it in smaller parts`);
  }
}

/** Pays for reading or making this many characters. */
export function spendOnText(run: Run, length: number): void {
  checkLength(length);
  spend(run, length >> 4);
}

/** Pays for a search, whose worst case grows with both lengths once the part is long. */
export function spendOnSearch(run: Run, text: string, part: string): void {
  spend(run, Math.floor((text.length / 16) * Math.max(1, part.length / 32)));
}

/** Adds up one value as it would be written out, where a part that is shared counts each time. */
export class Scale {
  #items = 0;
  #characters = 0;

  get steps(): number {
    return this.#items + (this.#characters >> 8);
  }

  addText(text: string): void {
    this.#characters += text.length;
    checkLength(this.#characters);
  }

  addCollection(size: number, depth: number): void {
    this.#items += size + 1;
    if (depth >= LIMITS.nesting) exceed(`the value is nested more than ${LIMITS.nesting} deep; flatten it`);
    if (this.#items > LIMITS.valueItems) {
      exceed(`the value holds more than ${grouped(LIMITS.valueItems)} items; split it`);
    }
  }

  add(value: Value, depth: number): void {
    if (typeof value === "string") this.addText(value);
    else if (Array.isArray(value)) {
      this.addCollection(value.length, depth);
      for (const item of value) this.add(item, depth + 1);
    } else if (typeof value === "object" && value !== null) {
      const keys = Object.keys(value);
      this.addCollection(keys.length, depth);
      for (const key of keys) {
        this.addText(key);
        this.add(value[key], depth + 1);
      }
    }
  }
}

/**
 * Pays for a value's full size. Everything that builds a list or a map does, so `[x, x]` sixty times over ends here,
 * and not in whoever compares, stores or prints the result.
 */
export function weigh<Weighed extends Value>(run: Run, value: Weighed): Weighed {
  const scale = new Scale();
  scale.add(value, 0);
  spend(run, scale.steps);
  return value;
}
