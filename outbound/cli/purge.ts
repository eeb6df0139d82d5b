import type { RowFilter } from "../operator/operations.ts";
import { FAILED } from "./failure.ts";
import { operating } from "./opening.ts";
import type { JsonOption } from "./options.ts";
import { selectionOf } from "./selection.ts";
import { counted, note, print, printJson } from "./terminal/output.ts";
import { withProgress } from "./terminal/progress.ts";

const RULE = "a row must exist, be sent, failed or cancelled for that long and, on a channel, be acknowledged";

export async function purge(ids: string[], options: RowFilter & JsonOption & { olderThanDays: number }): Promise<void> {
  const selection = selectionOf(ids, options);
  const result = await operating(({ operations }) =>
    withProgress("purged", undefined, (onProgress) =>
      operations.purge(options.olderThanDays, selection, { onProgress }),
    ),
  );
  const left = new Set(ids).size - result.purged;
  if (left > 0) {
    process.exitCode = FAILED;
    note(`error: ${counted(left, "id")} not purged: ${RULE}`);
  }
  await (options.json ? printJson(result) : print(`purged ${counted(result.purged, "row")}`));
}
