import { type ActOptions, actOnRows } from "./selection.ts";

export function cancel(ids: string[], options: ActOptions): Promise<void> {
  return actOnRows(
    { command: "cancel", past: "cancelled", run: (all, rows, how) => all.cancel(rows, how) },
    ids,
    options,
  );
}
