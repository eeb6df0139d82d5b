import { CommanderError } from "commander";
import { MemqlError, messageOf } from "../../dsl/errors.ts";
import { note } from "./terminal/output.ts";

/** An operation was refused or failed. */
export const FAILED = 1;
/** The command line or a setting is wrong. */
export const MISUSED = 2;

export class UsageError extends Error {}

/** Says what went wrong, with no stack, and lets the process end by itself so that no output is cut. */
export function fail(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : MISUSED;
    return;
  }
  const code = error instanceof MemqlError ? error.code : undefined;
  // Diagnostics start with file:line:column, which editors follow.
  note(code === "invalidPack" ? messageOf(error) : `error: ${messageOf(error)}`);
  process.exitCode = error instanceof UsageError || code === "invalidSetting" ? MISUSED : FAILED;
}
