import type { Entry, Expression, Name, Offset } from "../ast.ts";
import type { Diagnostics } from "../diagnostics.ts";
import { messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { suggest } from "../nearest.ts";
import type { SourceFile } from "../program.ts";
import { inKeyOrder, setKey, type Value, type ValueMap } from "../values.ts";

const MOST_LISTED = 20;

/** The end of an "unknown name" message: the nearest name, or else the known ones. */
export function choices(name: string, known: Iterable<string>, lead: string): string {
  const names = [...known];
  const listed = names.slice(0, MOST_LISTED).join(", ") + (names.length > MOST_LISTED ? ", …" : "");
  return suggest(name, names) || `; ${lead} ${listed || "none"}`;
}

/** A source file while it is checked. */
export class File {
  readonly source: SourceFile;
  /** The pack that each imported name comes from. */
  readonly imports = new Map<string, string>();
  errors = 0;
  readonly #diagnostics: Diagnostics;

  constructor(source: SourceFile, diagnostics: Diagnostics) {
    this.source = source;
    this.#diagnostics = diagnostics;
  }

  report(at: Offset, message: string): undefined {
    this.errors++;
    this.#diagnostics.add(this.source, at, message);
  }

  /** Reports what one of the runtime's own checks throws. */
  verify(at: Offset, check: () => unknown): void {
    try {
      check();
    } catch (error) {
      this.report(at, messageOf(error));
    }
  }

  refuseRepeats(names: Name[]): void {
    const seen = new Set<string>();
    for (const { text, at } of names) {
      if (seen.has(text)) this.report(at, `${text} is given twice; remove one`);
      seen.add(text);
    }
  }

  checkName({ text, at }: Name): void {
    if (text.length > LIMITS.nameLength)
      this.report(at, `a name has at most ${LIMITS.nameLength} characters; shorten it`);
    if (/^memql_/i.test(text)) this.report(at, `names that start with memql_ are reserved; rename ${text}`);
  }

  /** Undefined when it is not one. */
  constant(expression: Expression): Value {
    if (expression.kind === "literal") return expression.value;
    if (expression.kind === "list") return expression.items.map((item) => this.constant(item));
    if (expression.kind === "map") return this.constants(expression.entries);
    const fix = expression.kind === "name" ? `write "${expression.name}", in double quotes` : "write the value itself";
    return this.report(expression.at, `only a constant can stand here; ${fix}`);
  }

  constants(entries: Entry[]): ValueMap {
    const keys = entries.map(({ key }) => key);
    this.refuseRepeats(keys);
    const map: ValueMap = {};
    for (const { key, value } of entries) setKey(map, key.text, this.constant(value));
    return inKeyOrder(
      map,
      keys.map(({ text }) => text),
    );
  }
}
