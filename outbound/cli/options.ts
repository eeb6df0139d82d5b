/** Options that several commands share, and readers for their values. */
import { type Command, InvalidArgumentError, Option } from "commander";
import { parseTime } from "../../dsl/runtime/time.ts";
import type { RowFilter } from "../operator/operations.ts";
import { ERROR_CLASSES, STATUSES } from "../states.ts";

export interface JsonOption {
  json?: boolean;
}

export const LISTEN_PORT = 8765;

const SINCE_FORMS = "a time (2030-01-31T12:00:00Z), a date in UTC (2030-01-31) or a span (90s, 30m, 2h, 7d)";
const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function json(): Option {
  return new Option("--json", "print JSON, for programs");
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Write a whole number from ${least} to ${most}.`);
  };
}

export function days(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Write a number of days, such as 30 or 0.5.");
}

export function runIds(text: string, earlier: number[] = []): number[] {
  return [...earlier, wholeNumber(1, Number.MAX_SAFE_INTEGER)(text)];
}

/** An unset shell variable must not pass for a filter that was left out. */
function filled(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It is empty.");
  return text;
}

function since(text: string): string {
  const [, amount, unit = ""] = /^(\d{1,5})([smhd])$/.exec(text) ?? [];
  if (amount !== undefined) return new Date(Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0)).toISOString();
  const time = parseTime(text.length === 10 ? `${text}T00:00:00Z` : text);
  if (time === undefined) throw new InvalidArgumentError(`Write ${SINCE_FORMS}.`);
  return new Date(time).toISOString();
}

export function withFilters(command: Command): Command {
  return command
    .addOption(new Option("--status <status>", "rows with this status").choices(STATUSES))
    .option("--channel <name>", "rows of this channel", filled)
    .option("--destination <name>", "rows for an origin, connection:CODE, channel:NAME or mail", filled)
    .addOption(new Option("--error-class <class>", "rows with this error class").choices(ERROR_CLASSES))
    .option("--since <time>", `rows staged since ${SINCE_FORMS}`, since)
    .option("--search <key>", "rows with exactly this id, idempotency key or dedupe key", filled);
}

export function withPaging(command: Command): Command {
  return command
    .option("--limit <count>", "how many to list", wholeNumber(1, 1_000_000_000), 50)
    .addOption(new Option("--all", "list every one").conflicts("limit"))
    .addOption(json());
}

/** A command that changes the rows with some ids, or those that match filters. */
export function onRows(command: Command): Command {
  return withFilters(command.argument("[ids...]")).addOption(json());
}

export function filterOf({ status, channel, destination, errorClass, since, search }: RowFilter): RowFilter {
  const all = Object.entries({ status, channel, destination, errorClass, since, search });
  return Object.fromEntries(all.filter(([, value]) => value !== undefined));
}
