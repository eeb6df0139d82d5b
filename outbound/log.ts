import { createRequire } from "node:module";
import { type Logger, pino } from "pino";
import type { PinoPretty } from "pino-pretty";

export type { Logger };

/** Writes are synchronous, so the last lines before an exit or a crash are not lost. */
export function createLog(level: string): Logger {
  const options = {
    level,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  if (!process.stderr.isTTY) return pino(options, pino.destination({ dest: 2, sync: true }));
  const pretty: typeof PinoPretty = createRequire(import.meta.url)("pino-pretty");
  return pino(
    options,
    pretty({
      destination: 2,
      sync: true,
      colorize: process.stderr.hasColors(),
      ignore: "pid,hostname",
      singleLine: true,
    }),
  );
}
