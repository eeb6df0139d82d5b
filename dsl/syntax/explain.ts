/** Says why a declaration does not parse, in its author's words. */
import { nearest, suggest } from "../nearest.ts";
import { quoted } from "../values.ts";
import type { Problem } from "./declarations.ts";
import { spell, type Token } from "./scan.ts";

/**
 * Habits from other languages. Each pattern is tried on the tokens of the line that failed, as the grammar reads
 * them, with ‸ in front of the token where it stopped. `$1` in the advice is the pattern's group.
 */
const HABITS: [RegExp, string][] = [
  [/^(mutation|query|shape) (\w+) ‸ \{/, "a $1 names its concept and then itself: $1 order $2 { … }"],
  [/^(logic|automation|concept) \w+ ‸ \w+ \{/, "a $1 has one name, and no concept before it: $1 name { … }"],
  [/^(?:logic|automation|(?:mutation|query) \w+) \w+ ‸ \(/, "declare arguments inside the braces: args { id string! }"],
  [/^(?:\w+|(?:mutation|query|shape) \w+) \w+ ‸ -/, "a name cannot hold -; write it in camelCase"],
  [/^use /, "write an import as use pack.queries.{ name, other }"],
  [/^(let|const|var) ‸ (\w+)/, "leave out $1; bind a name with $2 := value"],
  [/‸ (===|!==)/, "there is no $1; == and != never convert types"],
  [/- ‸ > /, "write the arrow as =>"],
  [/^(?!.*\w ‸).*‸ \. <number>/, "a number starts with a digit; write 0.5"],
  [/\+ ‸ \+ /, "a name is bound only once; count items with list.count()"],
  [/<string> (?:, )?‸ (asc|desc) /, 'a direction is a string: sort "row.createdAt", "$1"'],
  [/^shape ‸ \{/, "declare the shape on its own, as shape order brief { … }, and name it here: shape brief"],
  [/^filter \w+ ‸|^filter ‸ \w/, "an automation's filter stands above it: @filter(row => …)"],
  [/^(body|step|steps) ‸ [{\w]/, "leave out $1; statements stand directly in the braces"],
  [/^args ‸ \. /, "accept lists bare names: accept { email, total }"],
  [/‸ <>/, "write != for not equal"],
  [/‸ \+=/, "a name is bound only once; add up a list with sum(…) or reduce(…)"],
  [/‸ \?\./, "write .? or a plain dot: a field of an absent value is absent"],
  [/‸ (?:and|AND|&) /, "write && for and"],
  [/‸ (?:or|OR|\|) /, "write || for or"],
  [/\bnot ‸ |‸ not /, "write ! for not, as in !(x in list)"],
  [/‸ is /, "compare with == or !=, as in x == nil"],
  [/‸ (?:contains|includes) /, "write item in list, or text.includes(part)"],
  [/\b(?:elif|elsif|elseif) ‸|‸ (?:elif|elsif|elseif) /, "write else if"],
  [/^(while|do|loop|try|catch) /, "there is no $1; loop with for x in list { … }, and catch with on error continue"],
  [/^(?:throw|raise) ‸/, 'stop a run with error("message")'],
  [/\b(await|new|call) ‸ \w+/, "leave out $1; write the call as name(argument: value)"],
  [/\b(builtin|tool|automation|action) ‸ \w+ \(/, "$1 cannot be called; a call starts with mutation, query or logic"],
  [/^for (?!\w+ in )/, "write a loop as for item in list { … }"],
  [/^(?:case .*|default )‸ :/, 'a case takes a block: case "a" { … }'],
  [/^‸ case /, "default comes last; move this case above it"],
  [/^(?:if|filter|@ filter|.*\bif) .*‸ = /, "compare with ==; a single = means nothing here"],
  [/^\w+ (?:\. \w+ )+‸ :?= /, "a value never changes; write a row with a mutation, or bind a new name with :="],
  [/‸ on /, "write on error continue, after a call"],
  [/^args ‸ \{/, "args { … } comes first in the body, and only once"],
  [/^(?:insert|update) ‸ \{/, "only a mutation writes rows; declare one, and call it here"],
];

const FIELD_HABITS: [RegExp, string][] = [
  [/(\w+) ‸ :/, "a field has no colon; write $1 string"],
  [/(\w+) ‸ \[ \]/, "a list's brackets come first; write []$1"],
  [/‸ \?/, "leave out the ?; a field is optional unless it ends with !"],
  [/‸ =/, "a field has no default; give one where it is written, as in args.x ?? 0"],
  [/‸ < /, "write a list's type as []string"],
  [/enum \( .*‸ \w/, 'an enum\'s values are strings: enum("open", "closed")'],
  [/enum ‸ [[{]/, 'an enum\'s values go in parentheses: enum("open", "closed")'],
  [/\w+ ‸ \{/, "fields do not nest; give this one the type object"],
  [/^(\w+) ‸ (?:!|,|\}|<line>|@)/, "$1 needs a type after it, as in $1 string"],
  [/^\w+ \w+ (?:! )?(\w+) ‸ (?:,|\}|<line>)/, "$1 cannot follow a type; write ! for required, or an @annotation"],
  [/^\w+ ‸ -/, "a name cannot hold -; write it in camelCase"],
];

const CLAUSES = ["args", "insert", "update", "filter", "sort", "paginate", "shape", "count"];
const CLAUSE_HABITS = new Map(
  Object.entries({ where: "filter", orderBy: "sort", order: "sort", limit: "paginate", select: "shape" }),
);

function describe(token: Token | undefined): string {
  if (token === undefined) return "the end";
  if (token.kind === "line") return "the end of the line";
  return token.kind === "string" ? `the string ${quoted(token.text)}` : token.text;
}

function listed(words: string[]): string {
  return words.length < 2 ? words.join("") : `${words.slice(0, -1).join(", ")} or ${words.at(-1)}`;
}

/** The brackets that are open before a token, each with the token in front of it. */
function openBefore(tokens: Token[], index: number): { bracket: string; after: string }[] {
  const open: { bracket: string; after: string }[] = [];
  for (let i = 0; i < index; i++) {
    const text = spell(tokens[i]);
    if ("([{".includes(text)) open.push({ bracket: text, after: spell(tokens[i - 1]) });
    else if (")]}".includes(text)) open.pop();
  }
  return open;
}

function lineAround(tokens: Token[], index: number): string {
  const starts = (token: Token): boolean => token.kind === "line" || spell(token) === "{";
  const start = Math.max(tokens.slice(0, index).findLastIndex(starts) + 1, index - 100);
  const words = [...tokens.slice(start, index).map(spell), "‸", ...tokens.slice(index, index + 3).map(spell)];
  return `${words.join(" ")} `;
}

function habit(habits: [RegExp, string][], line: string): string | undefined {
  for (const [pattern, advice] of habits) {
    const found = pattern.exec(line);
    if (found !== null) return advice.replace(/\$(\d)/g, (_, group: string) => found[Number(group)] ?? "");
  }
  return undefined;
}

function unknownClause(word: string, expected: Set<string>): string {
  const clauses = CLAUSES.filter((clause) => expected.has(clause));
  const meant = CLAUSE_HABITS.get(word);
  const advice = meant !== undefined && clauses.includes(meant) ? `; write ${meant}` : suggest(word, clauses);
  return `${word} cannot stand here${advice || `; write ${listed(clauses)}`}`;
}

function fromExpected(tokens: Token[], index: number, expected: Set<string>): string {
  const found = describe(tokens[index]);
  const text = spell(tokens[index]);
  const previous = spell(tokens[index - 1]);
  if (expected.has("(") && expected.has("<number>") && !expected.has("if")) {
    if (previous !== "return") return `expected a value after ${describe(tokens[index - 1])}, and found ${found}`;
  }
  if (text === "=" || text === ":" || text === ":=") {
    if (expected.has(":=")) return `bind a name with ${previous} := value`;
    if (expected.has(":")) return `write ${previous}: value, with a colon`;
    if (text === "=" && expected.has("==")) return "compare with ==; a single = means nothing here";
  }
  if (text === "[" && expected.has("."))
    return 'there is no indexing; use list.first(), list.skip(n).first() or map."key"';
  if (expected.has("shape") && tokens[index]?.kind === "word") {
    if (expected.has("args")) return unknownClause(text, expected);
  }
  if (previous === "sort" || (expected.size === 1 && expected.has("<string>"))) {
    if (tokens.some((token) => spell(token) === "sort")) return 'sort takes strings: sort "row.createdAt", "asc"';
  }
  if (previous === "paginate") return "paginate takes a number, as in paginate 50";
  if (expected.has(":") && !expected.has("=="))
    return `expected a colon and a value after ${previous}, as in ${previous}: value`;
  const keyword = expected.has(":=") ? nearest(previous, ["return", "switch"]) : undefined;
  if (keyword !== undefined && keyword !== previous) return `${previous} is not a statement; did you mean ${keyword}?`;
  if (expected.has(",") && expected.has("==")) return `expected a comma before ${found}`;
  if (expected.has("{") && expected.has("==") && !expected.has("<line>"))
    return `expected { to open the block, and found ${found}`;
  if (expected.has("==") && expected.has("<line>")) return `expected an operator or a new line, and found ${found}`;
  const wanted = [...expected].filter((word) => /^(a name|<\w+>|[{}),:]|case|default|end of input)$/.test(word));
  const words = wanted.map((word) => WORDS.get(word) ?? word);
  return words.length === 0 ? `${found} cannot stand here; remove it` : `expected ${listed(words)}, and found ${found}`;
}

const WORDS = new Map(
  Object.entries({
    "<line>": "a new line",
    "<string>": "a string",
    "<number>": "a number",
    ",": "a comma",
    ":": "a colon",
    "end of input": "nothing more",
  }),
);

export function explain(tokens: Token[], index: number, expected: Set<string>): Problem {
  const line = lineAround(tokens, index);
  const open = openBefore(tokens, index);
  const block = open.findLast(({ bracket }) => bracket === "{");
  const isConcept = tokens.some((token, i) => spell(token) === "concept" && spell(tokens[i + 2]) === "{");
  const inFields = block !== undefined && (block.after === "args" || isConcept);
  const message = habit(inFields ? FIELD_HABITS : HABITS, line) ?? fromExpected(tokens, index, expected);
  return { at: (tokens[index] ?? tokens.at(-1))?.at ?? 0, message };
}
