/** The built-in functions: what each takes, for the checker, and what it does. */
import { hash } from "node:crypto";
import { quoted, type Value } from "../values.ts";
import { checkReader, checkSeparator, toCsv } from "./csv.ts";
import { BadValue, copyJson } from "./data.ts";
import { checkLocale, fillPattern, formatNumber, formatTime, openZone } from "./format.ts";
import { asCount, asList, asNumber, asText } from "./operands.ts";
import { append } from "./operators.ts";
import { checkLength, fail, type Run, Scale, spend, spendOnSearch, spendOnText, weigh } from "./run.ts";
import { addDuration, asTime, daysBetween, parseDuration } from "./time.ts";

export interface Parameter {
  name: string;
  takes: "text" | "number" | "time" | "list" | "any";
  optional?: boolean;
  /** Lets the checker refuse a bad literal before anything runs. */
  verify?: (literal: string) => unknown;
}

export interface BuiltIn {
  parameters: Parameter[];
  /** The last parameter may be given any number of times. */
  repeats?: boolean;
  returns: "string" | "int" | "datetime" | "any";
  apply(args: Value[], run: Run): Value;
}

const TIME_STEPS = 20;
const ENTITIES = Object.entries({ "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" });

const text = (name: string, more?: Partial<Parameter>): Parameter => ({ name, takes: "text", ...more });
const time = (name: string): Parameter => ({ name, takes: "time", verify: (literal) => asTime(literal, name) });

function made(result: string, run: Run): string {
  spendOnText(run, result.length);
  return result;
}

function onText(name: string, transform: (input: string, run: Run) => string): [string, BuiltIn] {
  const apply: BuiltIn["apply"] = ([value], run) => made(transform(made(asText(value, name), run), run), run);
  return [name, { parameters: [text("text")], returns: "string", apply }];
}

function toJson(value: Value, run: Run): string {
  return made(JSON.stringify(weigh(run, value) ?? null), run);
}

function parseJson(json: string, run: Run): Value {
  spend(run, json.length >> 1);
  try {
    return copyJson(JSON.parse(json), new Scale(), 0);
  } catch (error) {
    if (error instanceof BadValue) return fail(`parseJson: the value${error.path} ${error.message}`);
    // V8's own message quotes the text, which may be a business document.
    if (error instanceof SyntaxError) return fail("parseJson: the text is not valid JSON");
    throw error;
  }
}

function replace(input: string, old: string, fresh: string, run: Run): string {
  if (old === "") fail("replace needs something to look for, and it was given empty text");
  spendOnSearch(run, input, old);
  let found = 0;
  for (let at = input.indexOf(old); at >= 0; at = input.indexOf(old, at + old.length)) found++;
  spend(run, found * 2);
  const length = input.length + found * (fresh.length - old.length);
  checkLength(length);
  return found === 0 ? input : made(input.split(old).join(fresh), run);
}

function variable(name: string, run: Run): string {
  return run.variables.get(name) ?? fail(`var(${quoted(name)}) has no value; set MEMQL_VAR_${name.slice(0, 200)}`);
}

function checkVariableName(name: string): void {
  if (name.startsWith("MEMQL_VAR_")) fail(`leave out the prefix: write var(${quoted(name.slice(10))})`);
  if (!/^\w+$/.test(name)) fail('a variable\'s name has only letters, digits and _, as in var("HOOK_URL")');
}

export const FUNCTIONS: ReadonlyMap<string, BuiltIn> = new Map<string, BuiltIn>([
  onText("hash", (input) => hash("sha256", input)),
  onText("lower", (input) => input.toLowerCase()),
  onText("upper", (input) => input.toUpperCase()),
  onText("trim", (input) => input.trim()),
  onText("base64", (input) => Buffer.from(input).toString("base64")),
  onText("escapeHtml", (input, run) => ENTITIES.reduce((html, [sign, name]) => replace(html, sign, name, run), input)),
  onText("urlEncode", (input, run) => {
    spend(run, input.length);
    return encodeURIComponent(input).replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
  }),
  ...Object.entries<BuiltIn>({
    concat: {
      parameters: [text("text")],
      repeats: true,
      returns: "string",
      apply: (parts, run) => parts.reduce<string>((whole, part) => append(whole, asText(part, "concat"), run), ""),
    },
    toString: {
      parameters: [{ name: "value", takes: "any" }],
      returns: "string",
      apply: ([value], run) =>
        typeof value === "object" && value !== null ? toJson(value, run) : asText(value, "toString"),
    } satisfies BuiltIn,
    toJson: {
      parameters: [{ name: "value", takes: "any" }],
      returns: "string",
      apply: ([value], run) => toJson(value, run),
    },
    parseJson: {
      parameters: [text("text")],
      returns: "any",
      apply: ([json], run) => parseJson(asText(json, "parseJson"), run),
    },
    replace: {
      parameters: [text("text"), text("old"), text("new")],
      returns: "string",
      apply: ([input, old, fresh], run) =>
        replace(asText(input, "replace"), asText(old, "replace"), asText(fresh, "replace"), run),
    },
    formatNumber: {
      parameters: [
        { name: "number", takes: "number" },
        { name: "decimals", takes: "number" },
        text("locale", { optional: true, verify: checkLocale }),
      ],
      returns: "string",
      apply: ([number, decimals, locale], run) => {
        const user = "formatNumber";
        return formatNumber(asNumber(number, user), asCount(decimals, user), asText(locale, user), run);
      },
    },
    formatTime: {
      parameters: [
        time("time"),
        text("pattern", { verify: (pattern) => fillPattern(pattern, new Date(0), 0) }),
        text("zone", { optional: true, verify: openZone }),
      ],
      returns: "string",
      apply: ([instant, pattern, zone], run) => {
        const user = "formatTime";
        return formatTime(instant, asText(pattern, user), asText(zone, user), run);
      },
    },
    toCsv: {
      parameters: [
        { name: "rows", takes: "list" },
        text("reader", { verify: checkReader }),
        text("separator", { optional: true, verify: checkSeparator }),
      ],
      returns: "string",
      apply: ([rows, reader, separator], run) =>
        toCsv(asList(rows, "toCsv"), asText(reader, "toCsv"), asText(separator, "toCsv") || ",", run),
    },
    addDuration: {
      parameters: [time("time"), text("duration", { verify: parseDuration })],
      returns: "datetime",
      apply: ([instant, duration], run) => {
        spend(run, TIME_STEPS);
        return addDuration(asTime(instant, "addDuration"), asText(duration, "addDuration"));
      },
    },
    daysBetween: {
      parameters: [time("from"), time("to")],
      returns: "int",
      apply: ([from, to], run) => {
        spend(run, TIME_STEPS);
        return daysBetween(asTime(from, "daysBetween"), asTime(to, "daysBetween"));
      },
    },
    error: {
      parameters: [text("message")],
      returns: "any",
      apply: ([message]) => fail(asText(message, "error").slice(0, 2000).toWellFormed()),
    },
    var: {
      parameters: [text("name", { verify: checkVariableName })],
      returns: "string",
      apply: ([name], run) => variable(made(asText(name, "var"), run), run),
    },
  }),
]);

/** `formatNumber(number, decimals, locale?)` */
export function usageOf(name: string): string {
  const { parameters = [], repeats } = FUNCTIONS.get(name) ?? {};
  const names = parameters.map((parameter) => (parameter.optional ? `${parameter.name}?` : parameter.name));
  return `${name}(${names.join(", ")}${repeats ? ", …" : ""})`;
}
