/** Cuts a file into declarations by their brackets, so that each is parsed, and can fail, alone. */
import { grouped, LIMITS } from "../limits.ts";
import { KEYWORDS, type Problem } from "./declarations.ts";
import { scanLines, spell, type Token } from "./scan.ts";

export interface Piece {
  tokens: Token[];
  problem?: Problem;
}

const CLOSERS = new Map(Object.entries({ "(": ")", "[": "]", "{": "}" }));
const JOINING = "|| && == != < <= > >= ?? + - * / % ? : := => . .? , {".split(" ");
const JOINS_NEXT_LINE = new Set(JOINING);
const JOINS_LAST_LINE = new Set([...JOINING, "}"]);

/** `query order byStatus {` can only start a declaration, wherever it stands. */
function isHeader(line: Token[]): boolean {
  const brace = line.findIndex((token) => token.kind !== "word");
  if (spell(line[brace]) !== "{" || brace < 2 || brace > 3) return false;
  const [keyword = "", second = ""] = line.slice(0, 2).map(spell);
  return KEYWORDS.includes(keyword) && second !== "in" && second !== "startsWith";
}

/** Collects one declaration's tokens, leaving out the line breaks that end nothing. */
class Collector implements Piece {
  readonly tokens: Token[] = [];
  problem?: Problem;
  readonly #open: { token: Token; indent: number }[] = [];
  /** The first bracket that was closed by a line indented less than its own: likely the one left open. */
  #suspect?: Token;
  #hasHead = false;

  get hasHead(): boolean {
    return this.#hasHead;
  }

  /** True when the token completes the declaration. */
  add(token: Token, indent: number, startsLine: boolean): boolean {
    const text = spell(token);
    if (token.kind === "line") {
      const isInList = this.#open.length > 0 && this.#open.at(-1)?.token.text !== "{";
      if (isInList || this.tokens.length === 0 || JOINS_NEXT_LINE.has(spell(this.tokens.at(-1)))) return false;
    }
    if (startsLine && text !== "@") this.#hasHead ||= this.#open.length === 0;
    if (this.problem !== undefined) return false;
    if (JOINS_LAST_LINE.has(text) && this.tokens.at(-1)?.kind === "line") this.tokens.pop();
    this.tokens.push(token);
    if (token.kind === "invalid") return this.#refuse(token, token.text);
    if (this.tokens.length > LIMITS.declarationTokens) {
      const most = grouped(LIMITS.declarationTokens);
      return this.#refuse(token, `this declaration has more than ${most} names, literals and signs; split it up`);
    }
    if (CLOSERS.has(text) && this.#open.push({ token, indent }) > LIMITS.nesting) {
      return this.#refuse(token, `brackets nest more than ${LIMITS.nesting} deep here; bind a part to a name first`);
    }
    if (text !== ")" && text !== "]" && text !== "}") return false;
    const opener = this.#open.pop();
    if (opener === undefined) return this.#refuse(token, `this ${text} closes nothing; remove it`);
    if (CLOSERS.get(opener.token.text) !== text) {
      const isStray = !this.#open.some((outer) => CLOSERS.get(outer.token.text) === text);
      return isStray ? this.#refuse(token, `this ${text} closes nothing; remove it`) : this.#unclosed(opener.token);
    }
    if (startsLine && indent < opener.indent) this.#suspect ??= opener.token;
    return text === "}" && this.#open.length === 0;
  }

  /** Ends a declaration that did not complete. */
  abandon(): Piece {
    const innermost = this.#open.at(-1)?.token;
    if (innermost !== undefined) this.#unclosed(this.#suspect ?? innermost);
    return this;
  }

  #unclosed(opener: Token): false {
    return this.#refuse(opener, `this ${opener.text} is never closed; add its ${CLOSERS.get(opener.text)}`);
  }

  #refuse({ at }: Token, message: string): false {
    this.problem ??= { at, message };
    return false;
  }
}

function indentOf(text: string, at: number): number {
  let start = at;
  while (text[start - 1] === " " || text[start - 1] === "\t") start--;
  return at - start;
}

export function* splitDeclarations(text: string): Generator<Piece> {
  let current = new Collector();
  for (const line of scanLines(text, LIMITS.declarationTokens)) {
    const indent = indentOf(text, line[0]?.at ?? 0);
    // Annotations that follow a broken declaration belong to the next one.
    const isAnnotation = current.problem !== undefined && indent === 0 && spell(line[0]) === "@";
    if ((current.hasHead || current.problem !== undefined) && (isAnnotation || isHeader(line))) {
      yield current.abandon();
      current = new Collector();
    }
    for (const token of line) {
      if (!current.add(token, indent, token === line[0] || current.tokens.length === 0)) continue;
      yield current;
      current = new Collector();
    }
  }
  if (current.tokens.length > 0) yield current.abandon();
}
