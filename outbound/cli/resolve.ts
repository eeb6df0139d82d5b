import type { Resolution } from "../states.ts";
import { type ActOptions, actOnRows } from "./selection.ts";

export function resolve(ids: string[], options: ActOptions & { as: Resolution }): Promise<void> {
  return actOnRows(
    { command: "resolve", past: "resolved", run: (all, rows, how) => all.resolve(rows, options.as, how) },
    ids,
    options,
  );
}
