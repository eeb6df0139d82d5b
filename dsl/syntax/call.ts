/** Reads the command line's `name(a: 1)`. Its values are literals, so it needs the scanner alone and never loads ohm. */
import { formatDiagnostic } from "../diagnostics.ts";
import { MemqlError } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { positionsIn } from "../locate.ts";
import { inKeyOrder, setKey, type Value, type ValueMap } from "../values.ts";
import { CONSTANTS } from "./expressions.ts";
import { scanLines, spell, type Token } from "./scan.ts";

const FORM = 'write a call as name(argument: "value", other: 1)';
const VALUES = 'expected a value: a "string" in double quotes, a number, true, false, nil, a [list] or a {map}';

class CallReader {
  readonly #text: string;
  readonly #tokens: Token[];
  #next = 0;

  constructor(text: string) {
    this.#text = text;
    this.#tokens = [...scanLines(text, Infinity)].flat().filter(({ kind }) => kind !== "line");
  }

  call(): { name: string; args: ValueMap } {
    if (this.#tokens[1]?.kind === "word") ["mutation", "query", "logic"].some((kind) => this.#skip(kind));
    const name = this.#take("word") ?? this.#refuse(FORM);
    const args = this.#skip("(") ? this.#entries(")", 0) : {};
    return this.#next < this.#tokens.length ? this.#refuse(FORM) : { name, args };
  }

  #refuse(message: string, token = this.#tokens[this.#next]): never {
    const position = positionsIn(this.#text)(token?.at ?? this.#text.trimEnd().length);
    const reason = token?.kind === "invalid" ? token.text : message;
    throw new MemqlError("invalidArgument", formatDiagnostic({ file: "call", ...position, message: reason }));
  }

  #skip(text: string): boolean {
    const isNext = spell(this.#tokens[this.#next]) === text;
    if (isNext) this.#next++;
    return isNext;
  }

  #take(kind: Token["kind"]): string | undefined {
    return this.#tokens[this.#next]?.kind === kind ? this.#tokens[this.#next++]?.text : undefined;
  }

  #until(closer: string, read: () => void): void {
    while (!this.#skip(closer)) {
      read();
      if (this.#skip(closer)) return;
      if (!this.#skip(",")) this.#refuse(`expected a comma or ${closer}`);
    }
  }

  #entries(closer: string, depth: number): ValueMap {
    const map: ValueMap = {};
    const keys: string[] = [];
    this.#until(closer, () => {
      const token = this.#tokens[this.#next];
      const key = this.#take("word") ?? this.#take("string");
      if (key === undefined || !this.#skip(":")) this.#refuse(`expected name: value, or ${closer}`, token);
      if (Object.hasOwn(map, key)) this.#refuse(`${key} is given twice; remove one`, token);
      keys.push(key);
      setKey(map, key, this.#value(depth));
    });
    return inKeyOrder(map, keys);
  }

  #value(depth: number): Value {
    if (depth > LIMITS.nesting) this.#refuse(`the value is nested more than ${LIMITS.nesting} deep; flatten it`);
    if (this.#skip("{")) return this.#entries("}", depth + 1);
    if (this.#skip("[")) {
      const items: Value[] = [];
      this.#until("]", () => items.push(this.#value(depth + 1)));
      return items;
    }
    for (const [word, value] of CONSTANTS) if (this.#skip(word)) return value;
    if (this.#skip("-")) return 0 - this.#number();
    return this.#take("string") ?? this.#number();
  }

  #number(): number {
    return Number(this.#take("number") ?? this.#refuse(VALUES));
  }
}

export function parseCall(text: string): { name: string; args: ValueMap } {
  return new CallReader(text).call();
}
