/** Instants and durations. All arithmetic is in UTC. */
import { kindOf, quoted, type Value } from "../values.ts";
import { fail } from "./run.ts";

const DAY = 86_400_000;
const EARLIEST = Date.parse("0001-01-01T00:00:00.000Z");
const LATEST = Date.parse("9999-12-31T23:59:59.999Z");
const RFC_3339 =
  /^(\d{4})-(\d\d)-(\d\d)[Tt ]([01]\d|2[0-3]):([0-5]\d):([0-5]\d)(?:\.(\d{1,30}))?(?:[Zz]|([+-])([01]\d|2[0-3]):([0-5]\d))$/;
const DURATION =
  /^([+-])?P(?=.)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)W)?(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?$/;
const LONGEST = 64;

export const TIME_EXAMPLE = "a time with its offset, such as 2030-01-31T09:00:00Z";

/** The years 1 to 9999 are those whose text sorts in time order, and that both stores hold. */
export function isStorable(time: number): boolean {
  return time >= EARLIEST && time <= LATEST;
}

/** Milliseconds since 1970. `Date.parse` would read 30 February as 2 March, and a missing offset as local time. */
export function parseTime(text: string): number | undefined {
  const parts = text.length > LONGEST ? null : RFC_3339.exec(text);
  if (parts === null) return undefined;
  const [, year, month, day, hour, minute, second, fraction = "", sign, offsetHours, offsetMinutes] = parts;
  const date = new Date(0);
  date.setUTCFullYear(Number(year), Number(month) - 1, Number(day));
  if (date.getUTCMonth() !== Number(month) - 1) return undefined;
  const offset = sign === undefined ? 0 : (sign === "-" ? -1 : 1) * (Number(offsetHours) * 60 + Number(offsetMinutes));
  const milliseconds = Number(fraction.slice(0, 3).padEnd(3, "0"));
  const time = date.setUTCHours(Number(hour), Number(minute) - offset, Number(second), milliseconds);
  return isStorable(time) ? time : undefined;
}

export function isDateAlone(value: Value): boolean {
  return typeof value === "string" && value.length === "2030-01-31".length;
}

/** The time functions also take a date alone, as its midnight in UTC. */
export function asTime(value: Value, user: string): number {
  if (typeof value !== "string") return fail(`${user} needs ${TIME_EXAMPLE}, and this is ${kindOf(value)}`);
  const time = parseTime(isDateAlone(value) ? `${value}T00:00:00Z` : value);
  return time ?? fail(`${user} needs ${TIME_EXAMPLE}, not ${quoted(value)}`);
}

export function parseDuration(text: string): { months: number; milliseconds: number } {
  const parts = text.length > LONGEST ? null : DURATION.exec(text);
  if (parts === null) return fail(`${quoted(text)} is not an ISO 8601 duration; write "PT30M", "P7D" or "-P1M"`);
  const sign = parts[1] === "-" ? -1 : 1;
  const part = (index: number): number => sign * Number(parts[index] ?? 0);
  const seconds = (part(6) * 60 + part(7)) * 60 + part(8);
  return { months: part(2) * 12 + part(3), milliseconds: (part(4) * 7 + part(5)) * DAY + Math.round(seconds * 1000) };
}

/** A month after 31 January is the last day of February. */
export function addDuration(time: number, duration: string): string {
  const { months, milliseconds } = parseDuration(duration);
  const date = new Date(time);
  const day = date.getUTCDate();
  date.setUTCMonth(date.getUTCMonth() + months + 1, 0);
  const result = date.setUTCDate(Math.min(day, date.getUTCDate())) + milliseconds;
  return isStorable(result) ? new Date(result).toISOString() : fail("the result is outside the years 1 to 9999");
}

export function daysBetween(from: number, to: number): number {
  return Math.trunc((to - from) / DAY) + 0;
}
