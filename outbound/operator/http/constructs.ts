/** A pack's construct as an OpenAPI operation. */
import {
  type Callable,
  type Field,
  type FieldType,
  type Mutation,
  type Query,
  ROW_FIELDS,
} from "../../../dsl/index.ts";

type Schema = Record<string, unknown>;

const SCALARS = {
  string: { type: "string" },
  int: { type: "integer" },
  float: { type: "number" },
  bool: { type: "boolean" },
  datetime: { type: "string", format: "date-time" },
  object: { type: "object" },
  any: {},
};

function typeSchema(type: FieldType): Schema {
  if (type.kind === "enum") return { type: "string", enum: type.values };
  if (type.kind === "list") return { type: "array", items: typeSchema(type.item) };
  return SCALARS[type.kind];
}

function objectSchema(fields: Field[]): Schema {
  const properties = fields.map(({ name, type, description, minimum, maximum, minLength, maxLength, pattern }) => {
    const size = type.kind === "list" ? { minItems: minLength, maxItems: maxLength } : { minLength, maxLength };
    return [name, { ...typeSchema(type), description, minimum, maximum, pattern, ...size }];
  });
  const required = fields.filter((field) => field.required).map((field) => field.name);
  return { type: "object", properties: Object.fromEntries(properties), required };
}

function rowSchema({ concept, shape }: Mutation | Query): Schema {
  const fields = [...ROW_FIELDS, ...concept.fields];
  const fieldAt = (path: string[]): Field =>
    fields.find(({ name }) => name === path.join(".")) ?? {
      name: path.at(-1) ?? "",
      type: { kind: "any" },
      required: false,
    };
  return objectSchema(shape ? shape.map(fieldAt) : fields);
}

function resultSchema(callable: Callable): Schema {
  switch (callable.kind) {
    case "mutation":
      return rowSchema(callable);
    case "query":
      return callable.count ? SCALARS.int : { type: "array", items: rowSchema(callable) };
    case "native":
      return objectSchema(callable.returns);
    case "logic":
      return SCALARS.any;
  }
}

export function json(schema: Schema) {
  return { content: { "application/json": { schema } } };
}

/** With no callable, what any call takes and gives. */
export function callOperation(callable?: Callable) {
  const paged = !callable || (callable.kind === "query" && !callable.count);
  const args = callable ? { ...objectSchema(callable.args), additionalProperties: false } : SCALARS.object;
  const result = callable ? resultSchema(callable) : SCALARS.any;
  const properties = paged ? { result, cursor: SCALARS.string } : { result };
  return {
    parameters: [
      ...(callable ? [] : [{ name: "name", in: "path", required: true, schema: SCALARS.string }]),
      ...(paged ? [{ name: "cursor", in: "query", schema: SCALARS.string }] : []),
    ],
    requestBody: { required: callable?.args.some((arg) => arg.required) ?? false, ...json(args) },
    responses: { 200: { description: "Committed", ...json({ type: "object", properties, required: ["result"] }) } },
  };
}
