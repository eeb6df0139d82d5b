/** A call of a mutation, a query or a logic. */
import type { Call, Expression } from "../ast.ts";
import { nearest, suggest } from "../nearest.ts";
import type { Callable } from "../program.ts";
import { quoted } from "../values.ts";
import { adviceFor } from "./advice.ts";
import { checkAssignment, outcomes } from "./assignment.ts";
import { isDisabled, PLATFORM } from "./catalog.ts";
import type { Inference } from "./expressions.ts";
import { choices } from "./file.ts";
import { ANY, orAbsent, resultOf, type Type } from "./types.ts";

function findCallee({ name }: Call, { catalog, file }: Inference): Callable | undefined {
  const callable = catalog.program.callables.get(name.text);
  if (callable?.kind === "native") {
    if (!callable.operatorOnly) return callable;
    return file.report(name.at, `${name.text} is for operators; use the command line, the console or the API`);
  }
  const advice = catalog.named(name.text).length === 0 && !catalog.isExcused(name.text) && adviceFor(name.text);
  if (advice) return file.report(name.at, `${name.text} cannot be called${advice}`);
  const item = catalog.find("callable", name, file, "mutation, query or logic");
  if (item?.syntax.kind !== "automation") return item && callable;
  return file.report(name.at, `${name.text} is an automation, which only its trigger runs; move its work into a logic`);
}

/** The kind of declaration that an argument names. In the platform pack, an argument called `channel` names one. */
function referenceOf(callee: Callable, argument: string, { catalog }: Inference): string | undefined {
  if (callee.kind === "native") return new Map(Object.entries(callee.references ?? {})).get(argument);
  const isKeyword = catalog.plugin.extensions.some(({ keyword }) => keyword === argument);
  return isKeyword && callee.source.pack === PLATFORM ? argument : undefined;
}

function checkReference(value: Expression, keyword: string, inference: Inference): void {
  const { catalog, file } = inference;
  const type = inference.known(value);
  const name = type.kind === "string" ? type.literal : undefined;
  if (name === undefined || catalog.isExcused(name)) return;
  const [item] = catalog.named(name, keyword);
  if (item === undefined) {
    const advice = suggest(name, catalog.names(keyword)) || `; declare it with ${keyword} name { … }`;
    file.report(value.at, `there is no ${keyword} ${quoted(name)}${advice}`);
  } else if (isDisabled(item)) file.report(value.at, `${name} is @disabled; enable it, or disable this too`);
}

function checkArguments({ name, args }: Call, callee: Callable, inference: Inference): void {
  const { file } = inference;
  const fields = new Map(callee.args.map((field) => [field.name, field]));
  const given = new Set(args.map(({ key }) => key.text));
  const unused = [...fields.keys()].filter((field) => !given.has(field));
  const missing = new Set(unused.filter((field) => fields.get(field)?.required));
  for (const { key, value } of args) {
    const field = fields.get(key.text);
    if (field === undefined) {
      const advice = suggest(key.text, unused) || choices(key.text, fields.keys(), "it takes");
      file.report(key.at, `${name.text} has no argument ${key.text}${advice}`);
      missing.delete(nearest(key.text, unused) ?? "");
      continue;
    }
    checkAssignment(value, field, `argument ${key.text}`, inference);
    const keyword = referenceOf(callee, key.text, inference);
    if (keyword) for (const outcome of outcomes(value)) checkReference(outcome, keyword, inference);
  }
  if (missing.size > 0)
    file.report(name.at, `${name.text} lacks a required argument; add ${[...missing].join(": …, ")}: …`);
}

export function inferCall(call: Call, inference: Inference): Type {
  const { name, prefix, args } = call;
  inference.file.refuseRepeats(args.map(({ key }) => key));
  for (const { value } of args) inference.infer(value);
  const callee = findCallee(call, inference);
  if (callee === undefined) return ANY;
  const kind = callee.kind === "native" ? callee.acts : callee.kind;
  if (prefix !== undefined && prefix.text !== kind) {
    inference.file.report(prefix.at, `${name.text} is a ${kind}; write ${kind} ${name.text}(…)`);
  }
  checkArguments(call, callee, inference);
  return call.continueOnError ? orAbsent(resultOf(callee)) : resultOf(callee);
}
