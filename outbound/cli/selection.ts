/** What `retry`, `cancel`, `resolve` and `purge` share: which rows are meant, and the report. */
import type { ActionOptions, ActionResult, Operations, RowFilter, Selection } from "../operator/operations.ts";
import { FAILED, UsageError } from "./failure.ts";
import { operating } from "./opening.ts";
import { filterOf, type JsonOption } from "./options.ts";
import { counted, inertLine, note, print, printJson } from "./terminal/output.ts";
import { withProgress } from "./terminal/progress.ts";

export interface ActOptions extends RowFilter, JsonOption {
  note?: string;
}

interface Act {
  command: string;
  /** Such as `retried`. */
  past: string;
  run(operations: Operations, selection: Selection, options: ActionOptions): Promise<ActionResult>;
}

/** Undefined when neither ids nor a filter are given. */
export function selectionOf(ids: string[], options: RowFilter): Selection | undefined {
  const filter = filterOf(options);
  if (Object.keys(filter).length === 0) return ids.length > 0 ? { ids } : undefined;
  if (ids.length > 0) throw new UsageError("give ids or filters, not both");
  return { filter };
}

export async function actOnRows({ command, past, run }: Act, ids: string[], options: ActOptions): Promise<void> {
  const selection = selectionOf(ids, options);
  if (!selection) throw new UsageError(`say which rows to ${command}: give their ids, or a filter such as --status`);
  const result = await operating(({ operations }) =>
    withProgress(past, undefined, (onProgress) => run(operations, selection, { note: options.note, onProgress })),
  );
  const { changed, refused, reasons } = result;
  if (refused > 0) process.exitCode = FAILED;
  for (const { message } of reasons) note(`error: ${inertLine(message)}`);
  if (refused > reasons.length) note(`error: and ${counted(refused - reasons.length, "more row")}`);
  await (options.json ? printJson(result) : print(`${past} ${counted(changed, "row")}`));
}
