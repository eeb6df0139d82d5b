/** Numbers and times as text. Nothing here depends on the host's own locale or time zone. */
import { quoted, type Value } from "../values.ts";
import { fail, type Run, spend } from "./run.ts";
import { asTime, isDateAlone } from "./time.ts";

const FORMATTER_STEPS = 2000;
const FORMATTERS_KEPT = 1000;
const MOST_DECIMALS = 20;
const LONGEST_SETTING = 200;

/** Making an Intl formatter costs as much as a hundred uses of it. */
function remembering<Formatter>(): (key: string, run: Run, make: () => Formatter) => Formatter {
  const made = new Map<string, Formatter>();
  return (key, run, make) => {
    let formatter = made.get(key);
    if (formatter === undefined) {
      spend(run, FORMATTER_STEPS);
      if (made.size >= FORMATTERS_KEPT) made.clear();
      formatter = make();
      made.set(key, formatter);
    }
    return formatter;
  };
}

const numberFormatter = remembering<Intl.NumberFormat>();
const zoneFormatter = remembering<Intl.DateTimeFormat>();

export function checkLocale(locale: string): void {
  try {
    if (locale.length <= LONGEST_SETTING && Intl.NumberFormat.supportedLocalesOf(locale).length > 0) return;
  } catch {
    // A malformed tag gets the same advice as an unknown one.
  }
  fail(`${quoted(locale)} is not a known locale; write one such as "en-US" or "de-DE"`);
}

export function formatNumber(number: number, decimals: number, locale: string, run: Run): string {
  if (decimals > MOST_DECIMALS) fail(`formatNumber writes at most ${MOST_DECIMALS} decimals`);
  spend(run, 10);
  const formatter = numberFormatter(`${decimals} ${locale}`, run, () => {
    if (locale !== "") checkLocale(locale);
    return new Intl.NumberFormat(locale || "en-US", {
      minimumFractionDigits: decimals,
      maximumFractionDigits: decimals,
      useGrouping: locale === "" ? false : "auto",
      signDisplay: "negative",
    });
  });
  return formatter.format(number);
}

export function openZone(zone: string): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
  } catch {
    return fail(`${quoted(zone)} is not a known time zone; write an IANA name such as "Europe/Berlin"`);
  }
}

/** In whole minutes. */
function offsetIn(zone: string, time: number, run: Run): number {
  if (zone === "" || zone === "UTC") return 0;
  spend(run, 20);
  const text = zoneFormatter(zone, run, () => openZone(zone)).format(time);
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(text) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

type Token = (local: Date, offset: number) => string;

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const pad = (number: number, width = 2): string => String(number).padStart(width, "0");
const year: Token = (local) => pad(local.getUTCFullYear(), 4);
const shortYear: Token = (local) => pad(local.getUTCFullYear() % 100);
const day: Token = (local) => pad(local.getUTCDate());
const shortDay: Token = (local) => pad(local.getUTCDate(), 1);
const offsetText: Token = (_, offset) =>
  offset === 0
    ? "Z"
    : `${offset < 0 ? "-" : "+"}${pad(Math.floor(Math.abs(offset) / 60))}:${pad(Math.abs(offset) % 60)}`;

const TOKENS = new Map<string, Token>([
  ["yyyy", year],
  ["YYYY", year],
  ["yy", shortYear],
  ["YY", shortYear],
  ["MMMM", (local) => MONTHS[local.getUTCMonth()] ?? ""],
  ["MMM", (local) => MONTHS[local.getUTCMonth()]?.slice(0, 3) ?? ""],
  ["MM", (local) => pad(local.getUTCMonth() + 1)],
  ["M", (local) => pad(local.getUTCMonth() + 1, 1)],
  ["dd", day],
  ["DD", day],
  ["d", shortDay],
  ["D", shortDay],
  ["EEEE", (local) => WEEKDAYS[local.getUTCDay()] ?? ""],
  ["EEE", (local) => WEEKDAYS[local.getUTCDay()]?.slice(0, 3) ?? ""],
  ["HH", (local) => pad(local.getUTCHours())],
  ["H", (local) => pad(local.getUTCHours(), 1)],
  ["hh", (local) => pad(local.getUTCHours() % 12 || 12)],
  ["h", (local) => pad(local.getUTCHours() % 12 || 12, 1)],
  ["a", (local) => (local.getUTCHours() < 12 ? "AM" : "PM")],
  ["mm", (local) => pad(local.getUTCMinutes())],
  ["ss", (local) => pad(local.getUTCSeconds())],
  ["SSS", (local) => pad(local.getUTCMilliseconds(), 3)],
  ["XXX", offsetText],
  ["Z", offsetText],
  ["T", () => "T"],
]);

export function fillPattern(pattern: string, local: Date, offset: number): string {
  if (pattern.length > LONGEST_SETTING) fail(`a time pattern has at most ${LONGEST_SETTING} characters`);
  return pattern.replace(/'([^']*)'|([A-Za-z])\2*|%[A-Za-z]/g, (letters, literal?: string) => {
    if (literal !== undefined) return literal || "'";
    const token = TOKENS.get(letters);
    if (token !== undefined) return token(local, offset);
    return fail(`${letters} means nothing in a time pattern; write "yyyy-MM-dd HH:mm:ss", with plain text in 'quotes'`);
  });
}

/** A date alone is a day of the calendar: moved west from UTC, a due date would read a day early. */
export function formatTime(value: Value, pattern: string, zone: string, run: Run): string {
  spend(run, 10 + pattern.length);
  const time = asTime(value, "formatTime");
  const offset = offsetIn(zone, time, run);
  if (isDateAlone(value)) return fillPattern(pattern, new Date(time), offsetIn(zone, time - offset * 60_000, run));
  return fillPattern(pattern, new Date(time + offset * 60_000), offset);
}
