/** Finds more than one syntax error in a declaration, by leaving out what failed and parsing the rest. */
import type { Offset } from "../ast.ts";
import { spell, type Token } from "./scan.ts";

const OPENERS = ["(", "[", "{"];
const CLOSERS = [")", "]", "}"];

/** Where the statement, field or entry around a token starts. There is none outside the braces. */
function startOfPart(tokens: Token[], index: number): number | undefined {
  const starts: (number | undefined)[] = [];
  for (const [position, token] of tokens.slice(0, index).entries()) {
    const text = spell(token);
    if (OPENERS.includes(text)) starts.push(text === "{" ? position + 1 : undefined);
    else if (CLOSERS.includes(text)) starts.pop();
    else if (token.kind === "line" && starts.length > 0) starts[starts.length - 1] = position + 1;
  }
  return starts.findLast((start) => start !== undefined);
}

function endOfPart(tokens: Token[], start: number): number {
  let depth = 0;
  for (let end = start; end < tokens.length; end++) {
    const text = spell(tokens[end]);
    depth += Number(OPENERS.includes(text)) - Number(CLOSERS.includes(text));
    if (depth < 0) return end;
    if (depth === 0 && text === "<line>" && !["else", "on"].includes(spell(tokens[end + 1]))) return end + 1;
  }
  return tokens.length;
}

/** The tokens without the part that holds `at`, if there is such a part. */
export function withoutPartAt(tokens: Token[], at: Offset): Token[] | undefined {
  const start = startOfPart(
    tokens,
    tokens.findLastIndex((token) => token.at <= at),
  );
  if (start === undefined) return undefined;
  const end = endOfPart(tokens, start);
  return end > start ? tokens.toSpliced(start, end - start) : undefined;
}
