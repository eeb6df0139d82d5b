export interface Piece {
  kind: "key" | "string" | "literal" | "plain";
  text: string;
}

const LONGEST = 50_000;
const DEEPEST = 32;
const TOKEN = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+/g;

function isJsonDocument(text: string): boolean {
  try {
    return text.length <= LONGEST && /^\s*[{[]/.test(text) && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

/** Lays JSON out by its tokens: parsing and printing it would round a long number and drop a repeated key. */
export function indentJson(text: string): Piece[] | undefined {
  if (!isJsonDocument(text)) return undefined;
  const tokens = text.match(TOKEN) ?? [];
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, DEEPEST))}`;
  return tokens.map((token, index): Piece => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (token === "{" || token === "[" || token === ",") return { kind: "plain", text: token + newLine() };
    if (token === "}" || token === "]") return { kind: "plain", text: newLine() + token };
    if (token === ":") return { kind: "plain", text: ": " };
    if (token.startsWith('"')) return { kind: tokens[index + 1] === ":" ? "key" : "string", text: token };
    return { kind: "literal", text: token };
  });
}
