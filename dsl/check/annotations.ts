/** Which annotation may stand where, and what each takes. */
import type { Expression, Name } from "../ast.ts";
import { suggest } from "../nearest.ts";
import type { Annotation } from "../syntax/declarations.ts";
import type { File } from "./file.ts";

type Place = "concept" | "shape" | "mutation" | "query" | "logic" | "automation" | "extension" | "field" | "argument";

interface Rule {
  /** Anywhere, when left out. */
  on?: Place[];
  takes: "nothing" | "string" | "strings" | "number" | "count" | "lambda" | "options";
  example: string;
}

const FIELDS: Place[] = ["field", "argument"];
const RULES = new Map(
  Object.entries<Rule>({
    description: { takes: "string", example: '@description("what it is for")' },
    disabled: { takes: "nothing", example: "@disabled" },
    serverOnly: { on: ["query", "mutation", "logic"], takes: "nothing", example: "@serverOnly" },
    unique: { on: ["concept"], takes: "strings", example: '@unique("email")' },
    createOnly: { on: ["mutation"], takes: "strings", example: '@createOnly("status")' },
    trigger: {
      on: ["automation"],
      takes: "options",
      example: '@trigger(event="node.created", concept="v1:shop:order")',
    },
    filter: { on: ["automation"], takes: "lambda", example: '@filter(row => row.status == "shipped")' },
    required: { on: FIELDS, takes: "nothing", example: "@required" },
    large: { on: ["field"], takes: "nothing", example: "@large" },
    minimum: { on: FIELDS, takes: "number", example: "@minimum(0)" },
    maximum: { on: FIELDS, takes: "number", example: "@maximum(100)" },
    minLength: { on: FIELDS, takes: "count", example: "@minLength(1)" },
    maxLength: { on: FIELDS, takes: "count", example: "@maxLength(200)" },
    pattern: { on: FIELDS, takes: "string", example: '@pattern("^[A-Z]{3}$")' },
  }),
);

const literalOf = (value: Expression | undefined): unknown => (value?.kind === "literal" ? value.value : undefined);

function isWellFormed({ options }: Annotation, { takes }: Rule): boolean {
  if (takes === "nothing" || options.length === 0) return takes === "nothing" && options.length === 0;
  if (options.length > 1 && takes !== "strings" && takes !== "options") return false;
  return options.every(({ key, value }) => {
    const literal = literalOf(value);
    if ((key !== undefined) !== (takes === "options")) return false;
    if (takes === "lambda") return value.kind === "lambda";
    if (takes === "count") return Number.isInteger(literal) && Number(literal) >= 0;
    return typeof literal === (takes === "number" ? "number" : "string");
  });
}

function problemWith(annotation: Annotation, place: Place): string | undefined {
  const { text } = annotation.name;
  const rule = RULES.get(text);
  if (rule === undefined) {
    const advice = suggest(text, RULES.keys()) || ", so nothing would enforce it; remove it";
    return `@${text} is not an annotation of this dialect${advice}`;
  }
  if (rule.on?.includes(place) === false) {
    const where = rule.on.includes("field")
      ? "after the type of a concept's field"
      : `above the ${rule.on.join(" or ")}`;
    return `@${text} cannot stand here; write ${rule.example} ${where}`;
  }
  return isWellFormed(annotation, rule) ? undefined : `write @${text} as in ${rule.example}`;
}

/** The string literals that an annotation holds, each with its place. */
export function textsOf(annotation: Annotation | undefined): Name[] {
  return annotation?.options.map(({ value }) => ({ text: String(literalOf(value)), at: value.at })) ?? [];
}

/** The well-formed annotations of one declaration or field. The others are reported. */
export class Annotations {
  readonly #valid: Annotation[];
  readonly isFaulty: boolean;

  constructor(written: Annotation[], place: Place, file: File) {
    this.#valid = written.filter((annotation) => {
      const problem = problemWith(annotation, place);
      if (problem !== undefined) file.report(annotation.name.at, problem);
      return problem === undefined;
    });
    this.isFaulty = this.#valid.length < written.length;
    file.refuseRepeats(
      this.#valid.flatMap(({ name }) => (name.text === "unique" ? [] : { ...name, text: `@${name.text}` })),
    );
  }

  all(name: string): Annotation[] {
    return this.#valid.filter((annotation) => annotation.name.text === name);
  }

  get(name: string): Annotation | undefined {
    return this.all(name)[0];
  }

  has(name: string): boolean {
    return this.get(name) !== undefined;
  }

  text(name: string): Name | undefined {
    return textsOf(this.get(name))[0];
  }

  number(name: string): number | undefined {
    return this.has(name) ? Number(this.text(name)?.text) : undefined;
  }
}
