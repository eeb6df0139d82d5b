/** Options that several commands share, and readers for their values. */
import { type Command, InvalidArgumentError, Option } from "commander";
import type { RowFilter } from "../operator/operations.ts";
import { ERROR_CLASSES, STATUSES } from "../states.ts";

export interface JsonOption {
  json?: boolean;
}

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

export const count = wholeNumber(1, 1_000_000_000);

/** An unset shell variable must not pass for a filter that was left out. */
function filled(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It is empty.");
  return text;
}

function since(text: string): string {
  const [, amount, unit = ""] = /^(\d{1,5})([smhd])$/.exec(text) ?? [];
  if (amount !== undefined) return new Date(Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0)).toISOString();
  return /^\d{4}-\d\d-\d\d$/.test(text) ? `${text}T00:00:00Z` : text;
}

export function withFilters(command: Command): Command {
  return command
    .addOption(new Option("--status <status>", "rows with this status").choices(STATUSES))
    .option("--channel <name>", "rows of this channel", filled)
    .option("--destination <name>", "rows for an origin, connection:CODE, channel:NAME or mail", filled)
    .addOption(new Option("--error-class <class>", "rows with this error class").choices(ERROR_CLASSES))
    .option("--since <time>", "rows staged since 2030-01-31T12:00:00Z, a UTC date, or 90s, 30m, 2h, 7d ago", since)
    .option("--search <key>", "rows with exactly this id, idempotency key or dedupe key", filled);
}

export function filterOf({ status, channel, destination, errorClass, since, search }: RowFilter): RowFilter {
  const all = Object.entries({ status, channel, destination, errorClass, since, search });
  return Object.fromEntries(all.filter(([, value]) => value !== undefined));
}
