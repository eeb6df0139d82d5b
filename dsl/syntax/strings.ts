/** String literals: JSON's escapes, and `"""` for several lines. */
import type { Offset } from "../ast.ts";
import { SyntaxProblem } from "./declarations.ts";

const ESCAPE = /\\(?:(["\\/bfnrt]|u[\da-fA-F]{4})|.?)/gs;

/** Drops the line break after the opening quotes, the one before the closing quotes, and the shared indentation. */
function dedent(raw: string): string {
  const [first = "", ...rest] = raw.split(/\r\n?|\n/);
  if (rest.length === 0) return first;
  if (rest.at(-1)?.trim() === "") rest.pop();
  const indents = rest.map((line) => line.search(/[^ \t]/)).filter((indent) => indent >= 0);
  const shared = indents.reduce((least, indent) => Math.min(least, indent), Infinity);
  const lines = rest.map((line) => line.slice(shared));
  return (first.trim() === "" ? lines : [first, ...lines]).join("\n");
}

function decode(raw: string, start: Offset, isBlock: boolean): string | SyntaxProblem {
  for (const found of raw.matchAll(ESCAPE)) {
    if (found[1] !== undefined) continue;
    const message = `${found[0].trimEnd()} is not an escape; write \\\\ for a backslash, or one of \\" \\n \\r \\t \\uXXXX`;
    return new SyntaxProblem(start + found.index, message);
  }
  const value = (isBlock ? dedent(raw) : raw).replace(ESCAPE, (written) => String(JSON.parse(`"${written}"`)));
  if (value.isWellFormed()) return value;
  return new SyntaxProblem(start, "this string holds half of a surrogate pair; write both halves, or the character");
}

export function readString(text: string, at: Offset): { value: string | SyntaxProblem; end: Offset } {
  const isBlock = text.startsWith('"""', at);
  const quotes = isBlock ? '"""' : '"';
  const start = at + quotes.length;
  let end = start;
  for (; end < text.length && (isBlock || (text[end] !== "\n" && text[end] !== "\r")); end++) {
    if (text[end] === "\\" && text[end + 1] !== "\n" && text[end + 1] !== "\r") end++;
    else if (text.startsWith(quotes, end)) {
      return { value: decode(text.slice(start, end), start, isBlock), end: end + quotes.length };
    }
  }
  const fix = isBlock ? 'end it with """' : 'end it with " on this line, or use """ for several lines';
  return { value: new SyntaxProblem(at, `this string is never closed; ${fix}`), end };
}
