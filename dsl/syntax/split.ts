/** Cuts a file into declarations by their brackets, so that each is parsed, and can fail, alone. */
import { grouped, LIMITS } from "../limits.ts";
import { KEYWORDS, type Problem } from "./declarations.ts";
import { scanLines, spell, type Token } from "./scan.ts";

export interface Piece {
  tokens: Token[];
  /** The line that names it, which `tokens` lacks if an annotation above it is broken. */
  header?: Token[];
  problems: Problem[];
}

const CLOSERS = new Map(Object.entries({ "(": ")", "[": "]", "{": "}" }));
const JOINING = "|| && == != < <= > >= ?? + - * / % ? : := => . .? , {".split(" ");
const LONGEST_GROUP = 50;
const OPENS_BLOCK = ["if", "else", "switch", "case", "return", "count"];
const JOINS_NEXT_LINE = new Set(JOINING);
const JOINS_LAST_LINE = new Set([...JOINING, "}"]);

/** `query order byStatus {` can only start a declaration, wherever it stands. */
function isHeader(line: Token[], indent: number): boolean {
  const brace = line.findIndex((token) => token.kind !== "word");
  if (spell(line[brace]) !== "{" || brace < 2 || brace > 3) return false;
  const words = line.slice(0, brace).map(spell);
  if (words.some((word) => word === "in" || word === "startsWith")) return false;
  const [keyword = ""] = words;
  return KEYWORDS.includes(keyword) || (indent === 0 && brace === 2 && !OPENS_BLOCK.includes(keyword));
}

/** Collects one declaration's tokens, leaving out the line breaks that end nothing. */
class Collector implements Piece {
  readonly tokens: Token[] = [];
  header?: Token[];
  readonly problems: Problem[] = [];
  readonly #open: { token: Token; indent: number }[] = [];
  /** The first bracket that was closed by a line indented less than its own: likely the one left open. */
  #suspect?: Token;
  #hasHead = false;

  /** It is past its annotations, or broken, so that a header cannot be its own. */
  get isUnderWay(): boolean {
    return this.#hasHead || this.problems.length > 0;
  }

  /** Gives how many of the line's tokens it took to complete the declaration, if they did. */
  addLine(line: Token[], from: number, indent: number): number | undefined {
    if (this.problems.length > 0) {
      const invalid = line.find(({ kind }) => kind === "invalid");
      if (invalid && this.problems.length <= LIMITS.diagnostics)
        this.problems.push({ at: invalid.at, message: invalid.text });
      return undefined;
    }
    for (let index = from; index < line.length && this.problems.length === 0; index++) {
      const token = line[index];
      if (token && this.#add(token, indent, index === 0 || this.tokens.length === 0)) return index + 1;
    }
    return undefined;
  }

  #add(token: Token, indent: number, startsLine: boolean): boolean {
    const text = spell(token);
    if (token.kind === "line") {
      const isInList = this.#open.length > 0 && this.#open.at(-1)?.token.text !== "{";
      if (isInList || this.tokens.length === 0 || JOINS_NEXT_LINE.has(spell(this.tokens.at(-1)))) return false;
    }
    if (startsLine && text !== "@") this.#hasHead ||= this.#open.length === 0;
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
    if (this.problems.length === 0) this.problems.push({ at, message });
    return false;
  }
}

function indentOf(text: string, line: Token[]): number {
  const at = line[0]?.at ?? 0;
  let start = at;
  while (text[start - 1] === " " || text[start - 1] === "\t") start--;
  return at - start;
}

/** Lines in groups, where annotations stay with the line that they stand above. */
function* annotatedLines(text: string): Generator<Token[][]> {
  let group: Token[][] = [];
  let open = 0;
  for (const line of scanLines(text, LIMITS.declarationTokens)) {
    const isAnnotation = open > 0 || spell(line[0]) === "@";
    group.push(line);
    for (const token of isAnnotation ? line : []) open += Number(spell(token) === "(") - Number(spell(token) === ")");
    if (isAnnotation && group.length < LONGEST_GROUP && !isHeader(line, indentOf(text, line))) continue;
    yield group;
    group = [];
    open = 0;
  }
  if (group.length > 0) yield group;
}

export function* splitDeclarations(text: string): Generator<Piece> {
  let current = new Collector();
  for (const group of annotatedLines(text)) {
    const last = group.at(-1) ?? [];
    const header = isHeader(last, indentOf(text, last)) ? last : undefined;
    if (header && current.isUnderWay) {
      yield current.abandon();
      current = new Collector();
    }
    current.header ??= header;
    for (const line of group) {
      const indent = indentOf(text, line);
      for (
        let taken = current.addLine(line, 0, indent);
        taken !== undefined;
        taken = current.addLine(line, taken, indent)
      ) {
        yield current;
        current = new Collector();
      }
    }
  }
  if (current.tokens.length > 0) yield current.abandon();
}
