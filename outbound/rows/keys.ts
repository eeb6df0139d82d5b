/** A channel row's key stays taken for as long as the row exists, and for ever once it has been sent. */
import { hash } from "node:crypto";
import type { ValueMap } from "../../dsl/index.ts";
import { batched, type Op, select, send } from "../../engine/op.ts";
import type { Transaction } from "../../engine/transaction.ts";
import type { Status } from "../states.ts";
import { REQUESTS } from "./platform.ts";

export const CHANNEL_ID_PREFIX = "channel:";

/** What a repeat is compared with. */
export interface Taken {
  status: Status;
  requestHash: string;
  connection: string | null;
  content: string | null;
}

export function channelRowId(channel: string, idempotencyKey: string): string {
  return CHANNEL_ID_PREFIX + hash("sha256", `${channel} ${idempotencyKey}`).slice(0, 32);
}

/** A digest of what is delivered beside the body. */
export function contentOf({ subject, htmlBody, attachments }: ValueMap): string | null {
  const files = ((attachments ?? []) as ValueMap[]).map(({ name, contentType, base64 }) => [name, contentType, base64]);
  if (!subject && !htmlBody && files.length === 0) return null;
  return hash("sha256", JSON.stringify([subject ?? "", htmlBody ?? "", files]));
}

function* findPurged(items: [Transaction, string][]): Op<boolean[]> {
  const [[{ dialect }]] = items as [[Transaction, string]];
  const picked = dialect.oneOf("id", "text");
  const ids = dialect.list(items.map(([, id]) => id));
  // An application's snapshot from before the purge has no tombstone, but sees the old row beside the new one.
  const rows = yield* select<[string]>(
    `SELECT id FROM memql_outbound_tombstones WHERE ${picked}
     UNION ALL SELECT id FROM ${REQUESTS} WHERE ${picked} GROUP BY id HAVING count(*) > 1`,
    [ids, ids],
  );
  const found = new Set(rows.map(([id]) => id));
  return items.map(([, id]) => found.has(id));
}

/** Asked after the new row has gone in, when a purge of the old one can no longer be under way. */
export function wasSentAndPurged(tx: Transaction, id: string): Op<boolean> {
  return batched(findPurged, [tx, id]);
}

export function* readTaken(id: string): Op<Taken | undefined> {
  const [row] = yield* select<[Status, string, string | null, string | null]>(
    `SELECT status, "requestHash", connection, memql_content FROM ${REQUESTS} WHERE id = ?
     UNION ALL SELECT 'sent', request_hash, connection, content FROM memql_outbound_tombstones WHERE id = ?`,
    [id, id],
  );
  return row && { status: row[0], requestHash: row[1], connection: row[2], content: row[3] };
}

export function leaveTombstones({ dialect }: Transaction, seqs: number[]): Op<void> {
  return send(
    `INSERT INTO memql_outbound_tombstones (id, channel, idempotency_key, request_hash, connection, content)
     SELECT id, channel, "idempotencyKey", "requestHash", connection, memql_content FROM ${REQUESTS}
     WHERE ${dialect.oneOf("memql_seq", "integer")} AND channel || '' IS NOT NULL AND status || '' = 'sent'`,
    [dialect.list(seqs)],
  );
}
