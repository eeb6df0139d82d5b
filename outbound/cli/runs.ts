/** Parked automation runs. */
import type { ParkedRun } from "../operator/operations.ts";
import { FAILED, UsageError } from "./failure.ts";
import { operating } from "./opening.ts";
import type { JsonOption } from "./options.ts";
import { type ListOptions, printListing } from "./terminal/listing.ts";
import { counted, note, print, printJson } from "./terminal/output.ts";
import type { Cell } from "./terminal/table.ts";

const HEAD = ["id", "automation", "row", "attempts", "raised", "behind it", "last error"];
const PAST = { retryRuns: "requeued", discardRuns: "discarded" };

function cells({ id, automation, rowId, attempts, createdAt, waitingBehind, lastError }: ParkedRun): Cell[] {
  return [id, automation, rowId || "-", attempts, createdAt, waitingBehind, lastError];
}

export function listRuns(options: ListOptions): Promise<void> {
  return operating(({ operations }) =>
    printListing({ noun: "parked run", head: HEAD, cells, read: (page) => operations.parkedRuns(page) }, options),
  );
}

export async function actOnRuns(
  action: keyof typeof PAST,
  ids: number[],
  { all = false, json }: JsonOption & { all?: boolean },
): Promise<void> {
  if (all === ids.length > 0) throw new UsageError("say which runs are meant: give either their ids or --all");
  const changed = await operating(({ operations }) => operations[action](all ? undefined : ids));
  const left = new Set(ids).size - changed;
  if (left > 0) {
    process.exitCode = FAILED;
    note(`error: ${counted(left, "id")} of no parked run; see "memql-outbound runs list"`);
  }
  await (json ? printJson({ changed }) : print(`${PAST[action]} ${counted(changed, "run")}`));
}
