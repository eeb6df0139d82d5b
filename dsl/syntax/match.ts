/** Runs the ohm grammar over one piece's tokens. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Grammar, Node, Semantics } from "ohm-js";
import type { Name } from "../ast.ts";
import { SyntaxProblem } from "./declarations.ts";
import { explain } from "./explain.ts";
import { spell, type Token } from "./scan.ts";

/** One application of a rule, with only the rules under it: terminals and repetitions are flattened away. */
export class Tree {
  readonly rule: string;
  /** The first token that it covers. */
  readonly token: Token;
  readonly children: Tree[];

  constructor(rule: string, token: Token, children: Tree[]) {
    this.rule = rule;
    this.token = token;
    this.children = children;
  }

  get at(): number {
    return this.token.at;
  }

  get name(): Name {
    return { text: this.token.text, at: this.token.at };
  }

  all(rule: string): Tree[] {
    return this.children.filter((child) => child.rule === rule);
  }

  find(rule: string): Tree | undefined {
    return this.children.find((child) => child.rule === rule);
  }

  /** A child that the grammar guarantees: by position, or by rule and position among those. */
  get(which: string | number, nth = 0): Tree {
    const child = typeof which === "number" ? this.children.at(which) : this.all(which)[nth];
    if (child === undefined) throw new Error(`the grammar's ${this.rule} has no ${which}`);
    return child;
  }
}

const PUNCTUATION = new Set(["comma", "separator", "line"]);
const LEAVES = new Set(["name", "string", "number", "operator", "sign", "kind"]);

/** Ohm has this method on a failed match, and leaves it out of its types. */
interface Failed {
  getRightmostFailurePosition(): number;
  getRightmostFailures(): { getText(): string }[];
}

let loaded: { grammar: Grammar; semantics: Semantics } | undefined;

/** Only a file that the cache lacks pays for ohm. Its one bundled file loads in a third of its ES modules' time. */
function loadGrammar(): { grammar: Grammar; semantics: Semantics } {
  const ohm = createRequire(import.meta.url)("ohm-js") as typeof import("ohm-js");
  const grammar = ohm.grammar(readFileSync(new URL("./memql.ohm", import.meta.url), "utf8"));
  return { grammar, semantics: grammar.createSemantics() };
}

export function match(tokens: Token[]): Tree {
  loaded ??= loadGrammar();
  const { grammar, semantics } = loaded;
  const indexAt: number[] = [];
  let input = "";
  for (const [index, token] of tokens.entries()) {
    const spelt = `${spell(token)} `;
    for (let i = 0; i < spelt.length; i++) indexAt.push(index);
    input += spelt;
  }
  const end: Token = { kind: "line", text: "", at: tokens.at(-1)?.at ?? 0 };
  const result = grammar.match(input);
  if (result.failed()) {
    const failed = result as unknown as Failed;
    const index = indexAt[failed.getRightmostFailurePosition()] ?? tokens.length;
    const expected = failed.getRightmostFailures().map((failure) => failure.getText().trim());
    const { at, message } = explain(tokens, index, new Set(expected));
    throw new SyntaxProblem(at, message);
  }
  const collect = (node: Node, into: Tree[]): Tree[] => {
    for (const child of node.children) {
      if (child.isIteration() || (!child.isTerminal() && child.ctorName.endsWith("_"))) collect(child, into);
      else if (!child.isTerminal() && !PUNCTUATION.has(child.ctorName)) into.push(build(child));
    }
    return into;
  };
  const build = (node: Node): Tree => {
    // Ohm hands back a repeated sequence column by column.
    const children = LEAVES.has(node.ctorName) ? [] : collect(node, []).sort((a, b) => a.at - b.at);
    return new Tree(node.ctorName, tokens[indexAt[node.source.startIdx] ?? -1] ?? end, children);
  };
  return build(semantics(result) as Node);
}
