import { isMap, type Value } from "../../dsl/values.ts";

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const SET_BY_HTTP = /^(host|content-length|connection|keep-alive|transfer-encoding|te|trailer|upgrade|expect)$/i;
const SET_BY_WORKER = /^(x-memql-.*|idempotency-key|webhook-(id|timestamp|signature))$/i;
/** These would change the bytes of the body or of the answer, which are sent and read as they are. */
const ENCODINGS = /^(content|accept)-encoding$/i;
const SECRET = /^((proxy-)?authorization|cookie|(x-)?api-?key)$/i;

export function headerNameProblem(name: string): string | undefined {
  if (!TOKEN.test(name)) return "is not a header's name; use letters, digits and dashes";
  if (name.toLowerCase() === "content-type") return "is reserved; use the key contentType";
  const reserved = [SET_BY_HTTP, SET_BY_WORKER, ENCODINGS].some((names) => names.test(name));
  return reserved ? "is reserved for the worker; choose another header" : undefined;
}

export function headerValueProblem(value: string): string | undefined {
  return /^[ -~]*$/.test(value) ? undefined : "must be printable ASCII on one line";
}

function literalHeaderProblem(name: string, value: Value): string | undefined {
  if (SECRET.test(name)) return "would put a secret in the pack; use auth with a credential";
  return headerNameProblem(name) ?? (typeof value === "string" ? headerValueProblem(value) : "must be a string");
}

export function headersProblem(headers: Value): string | undefined {
  if (!isMap(headers)) return 'must be a map, such as { "Accept-Version": "V2" }';
  for (const [name, value] of Object.entries(headers)) {
    const problem = literalHeaderProblem(name, value);
    if (problem) return `has ${JSON.stringify(name)}, which ${problem}`;
  }
  return undefined;
}
