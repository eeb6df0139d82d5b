import type { RowFilter, RowSummary } from "../operator/operations.ts";
import { operating } from "./opening.ts";
import { filterOf } from "./options.ts";
import { type ListOptions, printListing } from "./terminal/listing.ts";
import { type Cell, shortened } from "./terminal/table.ts";

const HEAD = ["id", "status", "attempts", "staged", "to", "last error"];

function cells({ id, status, attempts, createdAt, target, destination, lastError }: RowSummary): Cell[] {
  return [id, status, attempts, createdAt, shortened(target ?? destination, 60), shortened(lastError)];
}

export function list(options: RowFilter & ListOptions): Promise<void> {
  return operating(({ operations }) =>
    printListing({ noun: "row", head: HEAD, cells, read: (page) => operations.list(filterOf(options), page) }, options),
  );
}
