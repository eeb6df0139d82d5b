/** Prints a paged list as a table or as JSON, holding one page at a time. */
import type { Page } from "../../operator/operations.ts";
import type { JsonOption } from "../options.ts";
import { note, printJsonPages, write } from "./output.ts";
import { type Cell, table } from "./table.ts";

const PAGE = 500;

export interface ListOptions extends JsonOption {
  limit: number;
  all?: boolean;
}

interface Listing<Item> {
  noun: string;
  head: string[];
  cells(item: Item): Cell[];
  read(page: { cursor?: string; limit: number }): Promise<Page<Item>>;
}

export async function printListing<Item>(listing: Listing<Item>, { limit, all, json }: ListOptions): Promise<void> {
  const wanted = all ? Number.POSITIVE_INFINITY : limit;
  let listed = 0;
  let cursor: string | undefined;
  async function* pages(): AsyncGenerator<Item[]> {
    do {
      const page = await listing.read({ cursor, limit: Math.min(PAGE, wanted - listed) });
      cursor = page.cursor;
      listed += page.items.length;
      if (page.items.length > 0) yield page.items;
    } while (cursor !== undefined && listed < wanted);
  }

  if (json) await printJsonPages(pages());
  else {
    for await (const items of pages()) {
      await write(table(listed === items.length ? listing.head : [], items.map(listing.cells)));
    }
    if (listed === 0) note(`No ${listing.noun}s.`);
  }
  if (cursor !== undefined) note(`There are more ${listing.noun}s: raise --limit, or add --all.`);
}
