/** The syntax tree of one `.memql` file. It is plain JSON, so that it can be cached between processes. */

/** A character offset into the file's text. */
export type Offset = number;

export interface Name {
  text: string;
  at: Offset;
}

export type BinaryOperator =
  "||" | "&&" | "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "startsWith" | "??" | "+" | "-" | "*" | "/" | "%";

export interface Entry {
  key: Name;
  value: Expression;
}

export type Expression = { at: Offset } & (
  | { kind: "literal"; value: string | number | boolean | null }
  | { kind: "list"; items: Expression[] }
  | { kind: "map"; entries: Entry[] }
  | { kind: "name"; name: string }
  | { kind: "member"; object: Expression; name: Name; optional: boolean }
  | { kind: "method"; object: Expression; name: Name; args: Expression[] }
  | { kind: "function"; name: Name; args: Expression[] }
  | { kind: "unary"; operator: "!" | "-"; operand: Expression }
  | {
      kind: "binary";
      operator: BinaryOperator;
      left: Expression;
      right: Expression;
      /** Set by the checker on a comparison with a datetime: both sides are compared as instants. */
      temporal?: boolean;
    }
  | { kind: "conditional"; condition: Expression; whenTrue: Expression; whenFalse: Expression }
  | { kind: "lambda"; parameters: Name[]; body: Expression }
);

export interface Call {
  kind: "call";
  at: Offset;
  /** The optional leading `mutation`, `query` or `logic`. */
  prefix?: Name;
  name: Name;
  args: Entry[];
  continueOnError: boolean;
}

export type Statement = { at: Offset } & (
  | Call
  | { kind: "bind"; name: Name; value: Expression | Call }
  | { kind: "return"; value?: Expression | Call }
  /** An expression alone on its line: only `error("…")` passes the checker. */
  | { kind: "evaluate"; value: Expression }
  /** `else if` is an `if` alone in `otherwise`. */
  | { kind: "if"; condition: Expression; body: Statement[]; otherwise: Statement[] }
  | { kind: "for"; name: Name; list: Expression; condition?: Expression; body: Statement[] }
  | {
      kind: "switch";
      subject: Expression;
      cases: { values: Expression[]; body: Statement[] }[];
      otherwise: Statement[];
    }
);
