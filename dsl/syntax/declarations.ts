/** Declarations as they are written, before the checker has resolved any name. Plain JSON, like the rest of the tree. */
import type { Entry, Expression, Name, Offset, Statement } from "../ast.ts";

export interface Problem {
  at: Offset;
  message: string;
}

/** Ends the parsing of one declaration. */
export class SyntaxProblem extends Error {
  readonly at: Offset;

  constructor(at: Offset, message: string) {
    super(message);
    this.at = at;
  }
}

export interface Annotation {
  name: Name;
  options: { key?: Name; value: Expression }[];
}

export interface FieldSyntax {
  name: Name;
  /** How many `[]` stand before the type. */
  listDepth: number;
  type: Name;
  values?: Name[];
  required: boolean;
  annotations: Annotation[];
  doc?: string;
}

export type Clause = { at: Offset } & (
  | { kind: "args"; fields: FieldSyntax[] }
  | { kind: "insert" | "update"; entries: Entry[] }
  | { kind: "filter"; value: Expression }
  | { kind: "sort"; words: Name[] }
  | { kind: "paginate"; size: number }
  | { kind: "shape"; name: Name }
  | { kind: "count" }
);

export type NamedBody =
  | { kind: "concept"; fields: FieldSyntax[] }
  | { kind: "shape"; concept: Name; paths: Name[][] }
  | { kind: "mutation"; concept: Name; clauses: Clause[] }
  | { kind: "query"; concept: Name; clauses: Clause[] }
  | { kind: "logic"; args: FieldSyntax[]; body: Statement[] }
  | { kind: "automation"; args: FieldSyntax[]; body: Statement[] }
  | { kind: "extension"; keyword: Name; entries: Entry[] };

export type Named = NamedBody & { name: Name; annotations: Annotation[]; doc?: string };

export type Declaration =
  | Named
  | { kind: "use"; pack: Name; names: Name[] }
  /** `head` is the words before its `{`, so that uses of its name raise no errors of their own. */
  | { kind: "broken"; head: Name[]; problems: Problem[] };

export const KEYWORDS = ["concept", "shape", "mutation", "query", "logic", "automation"];

export function nestedCall(name: string): string {
  return `a call cannot be part of an expression; bind it first, as in result := ${name}(…)`;
}
