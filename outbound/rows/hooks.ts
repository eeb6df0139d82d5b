/** The plugin's part in every write that a call makes to an outbound row. */
import { MemqlError, type ValueMap } from "../../dsl/index.ts";
import type { Context } from "../../engine/calls/context.ts";
import type { Hooks } from "../../engine/calls/rows.ts";
import { chainCell } from "../../engine/events/emit.ts";
import { type Cell, change, type Op } from "../../engine/op.ts";
import type { Stored } from "../../engine/tables/table.ts";
import { checkAttachments } from "../transports/mail/attachments.ts";
import { CHANNEL_ID_PREFIX, contentOf, wasSentAndPurged } from "./keys.ts";
import { orderOf, releaseNext } from "./order.ts";
import { REQUESTS } from "./platform.ts";
import { destinationOf, queueNameOf } from "./queues.ts";

function refuse(problem: string): never {
  throw new MemqlError("invalidArgument", problem);
}

/** What both ways in refuse. */
export function checkContent(values: ValueMap): void {
  const { medium, attachments, notBefore, expiresAt } = values;
  if (attachments !== undefined && attachments !== null) {
    const problem = checkAttachments(attachments);
    if (problem !== undefined) refuse(problem);
    if (medium !== "email" && (attachments as unknown[]).length > 0) {
      refuse(`attachments go with an email only, and this row's medium is ${medium}; put the file in the body`);
    }
  }
  if (notBefore && expiresAt && notBefore >= expiresAt) {
    refuse(`notBefore (${notBefore}) is not before expiresAt (${expiresAt}), so the row could never be sent`);
  }
}

function check(id: string, values: ValueMap): void {
  if (id.startsWith(CHANNEL_ID_PREFIX)) {
    refuse(`requestId must not start with "${CHANNEL_ID_PREFIX}", which is kept for the rows of enqueueOutbound`);
  }
  checkContent(values);
}

export function bytesOf({ body, htmlBody }: ValueMap): number {
  return Math.max(Buffer.byteLength(body as string), htmlBody ? Buffer.byteLength(htmlBody as string) : 0);
}

function derive({ tx, chain }: Context, row: ValueMap): Cell[] {
  const destination = destinationOf(row);
  const queue = queueNameOf(row, destination);
  const due = row.notBefore === undefined ? tx.now : Math.max(tx.now, Date.parse(row.notBefore as string));
  const content = row.channel === undefined ? null : contentOf(row);
  tx.wakes.add(queue);
  return [queue, destination, due, bytesOf(row), orderOf(destination, row.orderKey), chainCell(chain), content];
}

function* created({ tx }: Context, { row }: Stored): Op<boolean> {
  if (row.channel !== undefined && (yield* wasSentAndPurged(tx, row.id as string))) return false;
  tx.tally("pending", 1);
  return true;
}

/** A re-stage may move the row to another destination, and so out of one order and into another. */
function* merged({ tx }: Context, { seq, row }: Stored, before: ValueMap): Op<void> {
  const destination = destinationOf(row);
  const queue = queueNameOf(row, destination);
  const order = orderOf(destination, row.orderKey);
  yield* change(
    `UPDATE ${REQUESTS} SET memql_queue = ?, memql_destination = ?, memql_bytes = ?, memql_order = ? WHERE memql_seq = ?`,
    [queue, destination, bytesOf(row), order, seq],
  );
  tx.wakes.add(queue);
  const left = orderOf(destinationOf(before), before.orderKey);
  if (left !== null && order !== null && left !== order) yield* releaseNext(tx, [left, order]);
}

export const requestHooks: Hooks = {
  hidden: [
    { name: "memql_queue", type: "text" },
    { name: "memql_destination", type: "text" },
    { name: "memql_due", type: "integer" },
    { name: "memql_bytes", type: "integer" },
    { name: "memql_order", type: "text" },
    { name: "memql_chain", type: "text" },
    { name: "memql_content", type: "text" },
  ],
  check,
  derive,
  created,
  merged,
};
