/** Text to syntax tree. */
import type { Entry, Expression, Name } from "../ast.ts";
import { LIMITS } from "../limits.ts";
import {
  type Annotation,
  type Clause,
  type Declaration,
  type FieldSyntax,
  type NamedBody,
  SyntaxProblem,
} from "./declarations.ts";
import { buildEntry, buildExpression, TOO_DEEP } from "./expressions.ts";
import { match, type Tree } from "./match.ts";
import { withoutPartAt } from "./recover.ts";
import { spell, type Token } from "./scan.ts";
import { type Piece, splitDeclarations } from "./split.ts";
import { buildBlock } from "./statements.ts";

/** How much of one declaration is parsed again in search of further errors. */
const RECOVERY_TOKENS = 10_000;

const names = (trees: Tree[]): Name[] => trees.map(({ name }) => name);

function annotation(tree: Tree): Annotation {
  const options = tree.all("option").map((option) => ({
    key: option.find("name")?.name,
    value: buildExpression(option.get("expression")),
  }));
  return { name: tree.get("name").name, options };
}

function field(tree: Tree): FieldSyntax {
  const leading = tree.all("leading").map((child) => annotation(child.get(0)));
  // On a line of its own, it could as well be meant for the field above.
  const stray = leading.find(({ name }) => name.text !== "description")?.name;
  if (stray !== undefined)
    throw new SyntaxProblem(stray.at, `write @${stray.text} after its field's type, on that line`);
  const values = tree.find("values");
  return {
    name: tree.get("name").name,
    listDepth: tree.all("listOfType").length,
    type: tree.get("name", 1).name,
    values: values && names(values.children),
    required: tree.find("required") !== undefined,
    annotations: [...leading, ...tree.all("annotation").map(annotation)],
    doc: tree.token.doc,
  };
}

function fieldsOf(tree: Tree | undefined): FieldSyntax[] {
  return tree?.get("fields").children.map(field) ?? [];
}

function fromArguments({ name }: Tree): Entry {
  const object: Expression = { kind: "name", at: name.at, name: "args" };
  return { key: name, value: { kind: "member", at: name.at, object, name, optional: false } };
}

function writes(tree: Tree): Entry[] {
  return tree.get("writes").children.flatMap((child) => {
    if (child.rule === "entry") return buildEntry(child);
    return child.rule === "stamp" ? writes(child) : child.children.map(fromArguments);
  });
}

function clause(tree: Tree): Clause {
  const { at } = tree;
  switch (tree.rule) {
    case "args":
      return { kind: "args", at, fields: fieldsOf(tree) };
    case "write":
      return { kind: tree.token.text === "insert" ? "insert" : "update", at, entries: writes(tree) };
    case "filter":
      return { kind: "filter", at, value: buildExpression(tree.get(0)) };
    case "sort":
      return { kind: "sort", at, words: names(tree.children) };
    case "paginate":
      return { kind: "paginate", at, size: Number(tree.get(0).token.text) };
    case "project":
      return { kind: "shape", at, name: tree.get(0).name };
    default:
      return { kind: "count", at };
  }
}

function namedBody(tree: Tree): NamedBody {
  const first = tree.get("name").name;
  switch (tree.rule) {
    case "concept":
      return { kind: "concept", fields: fieldsOf(tree) };
    case "shape":
      return { kind: "shape", concept: first, paths: tree.all("path").map((path) => names(path.children)) };
    case "mutation":
    case "query":
      return { kind: tree.rule, concept: first, clauses: tree.children.slice(2).map(clause) };
    case "logic":
    case "automation":
      return { kind: tree.rule, args: fieldsOf(tree.get("body").find("args")), body: buildBlock(tree.get("body")) };
    default:
      return { kind: "extension", keyword: first, entries: tree.get("map").children.map((entry) => buildEntry(entry)) };
  }
}

function declaration(tree: Tree): Declaration {
  const body = tree.get(-1);
  const annotations = tree.all("annotation").map(annotation);
  if (body.rule === "use") {
    if (annotations.length > 0) throw new SyntaxProblem(tree.at, "use takes no annotations; move this one down");
    return importOf(body);
  }
  const docs = tree.children.flatMap(({ token }) => token.doc ?? []);
  const { name } = body.all("name").at(-1) ?? body;
  return { ...namedBody(body), name, annotations, doc: docs.join("\n") || undefined };
}

function importOf(tree: Tree): Declaration {
  const pack = tree.get("packName");
  const text = pack.children.map(({ token }) => token.text).join("-");
  return { kind: "use", pack: { text, at: pack.at }, names: names(tree.all("name")) };
}

/** The words after the annotations, up to the first sign. */
function headOf(tokens: Token[]): Name[] {
  let depth = 0;
  const start = tokens.findIndex((token, index) => {
    depth += Number(spell(token) === "(") - Number(spell(token) === ")");
    return depth === 0 && token.kind === "word" && spell(tokens[index - 1]) !== "@";
  });
  const head = start < 0 ? [] : tokens.slice(start, start + 4);
  const end = head.findIndex((token) => token.kind !== "word");
  return head.slice(0, end < 0 ? undefined : end).map(({ text, at }) => ({ text, at }));
}

/** Only `x => y => …` and `a ? b ? …` nest without brackets, and so without an earlier limit. */
function guarded<Result>(at: number, build: () => Result): Result | SyntaxProblem {
  try {
    return build();
  } catch (error) {
    if (error instanceof SyntaxProblem) return error;
    if (error instanceof RangeError) return new SyntaxProblem(at, TOO_DEEP);
    throw error;
  }
}

function parsePiece(piece: Piece): Declaration {
  const problems = [...piece.problems];
  let tokens = problems.length === 0 ? piece.tokens : undefined;
  for (let spent = 0; tokens !== undefined && spent <= RECOVERY_TOKENS;) {
    const attempt: Token[] = tokens;
    const parsed = guarded(attempt[0]?.at ?? 0, () => declaration(match(attempt)));
    if (!(parsed instanceof SyntaxProblem)) {
      if (problems.length === 0) return parsed;
      break;
    }
    problems.push({ at: parsed.at, message: parsed.message });
    spent += attempt.length;
    tokens = withoutPartAt(attempt, parsed.at);
  }
  return { kind: "broken", head: headOf(piece.header ?? piece.tokens), problems };
}

export function parseFile(text: string): Declaration[] {
  const declarations: Declaration[] = [];
  let problems = 0;
  for (const piece of splitDeclarations(text)) {
    const parsed = parsePiece(piece);
    declarations.push(parsed);
    if (parsed.kind === "broken") problems += parsed.problems.length;
    if (problems > LIMITS.diagnostics) break;
  }
  return declarations;
}
