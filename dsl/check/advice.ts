/** What to write instead of a name that other languages have. */
import { FUNCTIONS, usageOf } from "../runtime/functions.ts";
import { isMethodName, METHODS } from "../runtime/methods.ts";

const HABITS: [RegExp, string][] = [
  [/^(null|undefined|None|NULL|Nil)$/, "write nil"],
  [/^(True|TRUE|False|FALSE)$/, "write true or false"],
  [/^(now|Date|today)$/, "write now, without parentheses"],
  [/^(len|length|size)$/, "write x.count()"],
  [/^(map|forEach)$/, "write list.select(x => value), or a for loop"],
  [/^filter$/, "write list.where(x => condition)"],
  [/^find$/, "write list.first(x => condition)"],
  [/^(some|every)$/, "write list.any(x => condition) or list.all(x => condition)"],
  [/^(contains|indexOf)$/, "write x.includes(value)"],
  [/^(sort|sortBy)$/, "write list.orderBy(x => key)"],
  [/^(push|append)$/, "a list never changes; build it with select(…)"],
  [/^startsWith$/, 'write text startsWith "prefix"'],
  [/^coalesce$/, "write a ?? b"],
  [/^(toLowerCase|toUpperCase)$/, "write lower(text) or upper(text)"],
  [/^(round|toFixed)$/, "write formatNumber(number, decimals)"],
  [/^(JSON|stringify)$/, "write toJson(value) or parseJson(text)"],
  [/^(uuid|random|Math)$/, "nothing is random here; derive an id with hash(…), or leave it out of the insert"],
  [/^(env|getenv|process)$/, 'read the setting MEMQL_VAR_NAME with var("NAME")'],
  [/^(fetch|http|post|webhook|sendEmail)$/, "a pack has no network; stage a row with stageOutboundRequest(…)"],
  [/^(event|payload)$/, "declare the row's fields in args { … }, and read args.name"],
  [/^(print|log|console)$/, "a pack prints nothing; return the value"],
];

/** The end of a message, or nothing. */
export function adviceFor(name: string): string {
  if (FUNCTIONS.has(name)) return `; it is a function: ${usageOf(name)}`;
  if (isMethodName(name)) return `; it is a method: list.${METHODS[name].usage}`;
  const advice = HABITS.find(([pattern]) => pattern.test(name))?.[1];
  return advice === undefined ? "" : `; ${advice}`;
}
