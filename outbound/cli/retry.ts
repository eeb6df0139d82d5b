import { type ActOptions, actOnRows } from "./selection.ts";

export function retry(ids: string[], options: ActOptions): Promise<void> {
  return actOnRows({ command: "retry", past: "requeued", run: (all, rows, how) => all.retry(rows, how) }, ids, options);
}
