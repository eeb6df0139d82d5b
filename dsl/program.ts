/** A checked program: what the engine runs. Every name in it resolves, and disabled constructs are left out. */
import type { Entry, Expression, Offset, Statement } from "./ast.ts";
import type { Type } from "./check/types.ts";
import type { Value, ValueMap } from "./values.ts";

export interface SourceFile {
  /** The pack, which is the namespace. */
  pack: string;
  /** As shown in messages. */
  path: string;
  text: string;
}

export type FieldType =
  | { kind: "string" | "int" | "float" | "bool" | "datetime" | "object" | "any" }
  | { kind: "enum"; values: string[] }
  | { kind: "list"; item: FieldType };

/** A concept's field, or an argument. */
export interface Field {
  name: string;
  type: FieldType;
  required: boolean;
  description?: string;
  /** Only on a concept's string, object, any and list fields. */
  large?: boolean;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  pattern?: string;
}

export interface Declared {
  name: string;
  source: SourceFile;
  at: Offset;
  description?: string;
}

export interface Concept extends Declared {
  /** `v1:shop:order` */
  id: string;
  /** The declared fields, without `id`, `createdAt` and `updatedAt`. */
  fields: Field[];
  unique: string[][];
}

/** The paths of a projection, without `row.`. A result's key is its path's last part. */
export type Shape = string[][];

export interface Mutation extends Declared {
  kind: "mutation";
  concept: Concept;
  args: Field[];
  serverOnly: boolean;
  mode: "insert" | "update";
  /** `id` and the fields, with `accept`, `stamp` and the `args.x` shorthand written out. */
  assignments: Entry[];
  createOnly: string[];
  shape?: Shape;
}

/** The body of `row => …`, with the parameter's name. */
export interface Filter {
  parameter: string;
  body: Expression;
}

export interface Query extends Declared {
  kind: "query";
  concept: Concept;
  args: Field[];
  /** Always set on a product's query over one of the platform's concepts. */
  serverOnly: boolean;
  filter?: Filter;
  /** Scalar fields that are not `@large`, or `id`, `createdAt`, `updatedAt`. Empty means newest first. */
  sort: { field: string; direction: "asc" | "desc" }[];
  paginate?: number;
  shape?: Shape;
  count: boolean;
}

export interface Logic extends Declared {
  kind: "logic";
  args: Field[];
  serverOnly: boolean;
  body: Statement[];
  returns: Type;
}

/** A callable written in TypeScript, as the checker sees it. It belongs to the platform pack. */
export interface NativeSignature {
  kind: "native";
  name: string;
  description: string;
  /** The kind that a call may start with. */
  acts: "mutation" | "query";
  args: Field[];
  /** The fields of the map that it returns. */
  returns: Field[];
  /** Refused in pack code. */
  operatorOnly: boolean;
  /** Arguments that name an extension's declaration, such as `{ channel: "channel" }`; literals there are checked. */
  references?: Record<string, string>;
}

export type Callable = Mutation | Query | Logic | NativeSignature;

export type RowEvent = "node.created" | "node.updated";

export type Trigger =
  { kind: "event"; event: RowEvent; concept: Concept } | { kind: "schedule"; cron: string; timezone: string };

export interface Automation extends Declared {
  kind: "automation";
  trigger: Trigger;
  filter?: Filter;
  args: Field[];
  body: Statement[];
}

/** `keyword name { key: constant … }`, a kind of declaration that a plugin brings. */
export interface ExtensionDeclaration extends Declared {
  keyword: string;
  settings: ValueMap;
}

export interface Extension {
  keyword: string;
  /** The keys it knows; the checker refuses others and suggests the nearest. */
  keys: readonly string[];
  /** What is wrong with the settings. A problem is located at its key, or else at the declaration's name. */
  check(settings: Readonly<Record<string, Value>>): { key?: string; message: string }[];
}

export interface Program {
  /** By id. */
  concepts: Map<string, Concept>;
  callables: Map<string, Callable>;
  automations: Map<string, Automation>;
  declarations: ExtensionDeclaration[];
  /** The names of `@disabled` callables and automations. */
  disabled: Set<string>;
}
