/** Text to tokens. What cannot be a token becomes an `invalid` one, so that scanning goes on. */
import type { Offset } from "../ast.ts";
import { isExact, TOO_LARGE } from "../runtime/operands.ts";
import { quoted } from "../values.ts";
import { SyntaxProblem } from "./declarations.ts";
import { readString } from "./strings.ts";

export interface Token {
  kind: "word" | "sign" | "string" | "number" | "line" | "invalid";
  /** A string's value, an invalid token's message, or else the text as written. */
  text: string;
  at: Offset;
  /** The `///` lines above it. */
  doc?: string;
}

const TOKEN =
  /(?<line>[\r\n])|(?<blank>[^\S\r\n]+)|(?<comment>\/\/[^\r\n]*)|(?<word>[\p{L}_][\p{L}\p{M}\d_]*)|(?<number>\d\w*(?:\.\d\w*)?(?:(?<=[eE])[+-]\d+)?)|(?<sign>\/\*|===|!==|[:=!<>+]=|=>|&&|\|\||\?\?|\.\?|\?\.|<>|[-+*/%!?:.,=<>@&|(){}[\]])|./suy;
const LONGEST_WORD = 200;

const STRAY: [RegExp, string][] = [
  [/['`]/, 'strings take double quotes: "text", or """ for several lines; join parts with concat(…)'],
  [/[“”„‘’]/, 'this is a curly quote; use the straight one: "text"'],
  [/;/, "remove the semicolon; each statement and each field has a line of its own"],
  [/#/, "a comment starts with //"],
  [/\$/, 'there is no $; read an argument as args.name, and a setting as var("NAME")'],
];

function strayMessage(character: string): string {
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  const advice = STRAY.find(([pattern]) => pattern.test(character))?.[1];
  return advice ?? `the character ${quoted(character)} (U+${code}) means nothing outside a string; remove it`;
}

function wordProblem(word: string): string | undefined {
  if (word.length > LONGEST_WORD) return `a name has at most ${LONGEST_WORD} characters; shorten it`;
  return /^\w+$/.test(word) ? undefined : `${word} is not a name; use only the letters a to z, digits and _`;
}

function numberProblem(number: string): string | undefined {
  if (!/^(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(number)) {
    return `${quoted(number)} is not a number; write one as 1200 or 0.5, or put text in double quotes`;
  }
  return isExact(Number(number)) ? undefined : `this number ${TOO_LARGE}`;
}

/** The token at `at`, or none for a blank or a comment, and where the next one starts. */
function read(text: string, at: Offset): { token?: Token; doc?: string; end: Offset } {
  const made = (kind: Token["kind"], written: string, problem?: string): { token: Token; end: Offset } => ({
    token: problem === undefined ? { kind, text: written, at } : { kind: "invalid", text: problem, at },
    end: at + written.length,
  });
  if (text[at] === '"') {
    const { value, end } = readString(text, at);
    if (value instanceof SyntaxProblem) return { token: { kind: "invalid", text: value.message, at: value.at }, end };
    return { token: { kind: "string", text: value, at }, end };
  }
  TOKEN.lastIndex = at;
  const match = TOKEN.exec(text);
  const { line, blank, comment, word, number, sign } = match?.groups ?? {};
  const end = TOKEN.lastIndex;
  if (blank !== undefined) return { end };
  if (line !== undefined) return made("line", line);
  if (word !== undefined) return made("word", word, wordProblem(word));
  if (number !== undefined) return made("number", number, numberProblem(number));
  if (comment !== undefined) return /^\/\/\/(?!\/)/.test(comment) ? { doc: comment.slice(3).trim(), end } : { end };
  if (sign === "/*") {
    const close = text.indexOf("*/", end);
    if (close < 0) return made("invalid", text.slice(at), "this comment is never closed; end it with */");
    return /[\r\n]/.test(text.slice(at, close)) ? { ...made("line", "\n"), end: close + 2 } : { end: close + 2 };
  }
  if (sign !== undefined) return made("sign", sign);
  const stray = text.slice(at, end);
  return made("invalid", stray, strayMessage(stray));
}

/** The tokens of each line that has any, with the line's end as the last one. */
export function* scanLines(text: string, mostTokens: number): Generator<Token[]> {
  let line: Token[] = [];
  let docs: string[] = [];
  for (let at = 0; at < text.length;) {
    const { token, doc, end } = read(text, at);
    at = end;
    if (doc !== undefined && line.length === 0) docs.push(doc);
    if (token === undefined || (token.kind === "line" && line.length === 0)) continue;
    if (docs.length > 0) token.doc = docs.join("\n");
    docs = [];
    line.push(token);
    if (token.kind === "line" || line.length > mostTokens) {
      yield line;
      line = [];
    }
  }
  if (line.length > 0) yield line;
}

/** A word's or a sign's own text, and `<string>`, `<number>` or `<line>` for the others. */
export function spell(token: Token | undefined): string {
  if (token === undefined) return "<end>";
  return token.kind === "word" || token.kind === "sign" ? token.text : `<${token.kind}>`;
}
