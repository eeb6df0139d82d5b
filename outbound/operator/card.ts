import type { ValueMap } from "../../dsl/index.ts";
import type { Op } from "../../engine/op.ts";
import { noSuchRow } from "../rows/actions.ts";
import { ATTEMPT_CONCEPT, type Platform, requestTable } from "../rows/platform.ts";
import { destinationOf } from "../rows/queues.ts";
import type { Attachment } from "../transports/message.ts";
import type { Card, LogEntry, RowSummary } from "./operations.ts";

export function summaryOf(row: ValueMap): RowSummary {
  return { ...row, destination: destinationOf(row) } as unknown as RowSummary;
}

export function* readCard(platform: Platform, id: string): Op<Card> {
  const table = requestTable(platform);
  const [stored] = id.includes("\0") ? [] : yield* table.select("WHERE id = ?", [id]);
  if (!stored) throw noSuchRow(id);
  yield* table.loadLarge([stored]);
  const log = platform.engine.rows(ATTEMPT_CONCEPT).table;
  const entries = yield* log.select('WHERE "requestId" = ? ORDER BY memql_seq', [id]);
  const { attachments, ...row } = stored.row;
  const card = summaryOf(row) as Card;
  card.attemptLog = entries.map(
    ({ row: { id, createdAt, updatedAt, requestId, ...entry } }) => entry as unknown as LogEntry,
  );
  if (attachments === undefined) return card;
  card.attachments = (attachments as unknown as Attachment[]).map(({ name, contentType, base64 }) => ({
    name,
    contentType,
    bytes: Buffer.from(base64, "base64").length,
  }));
  return card;
}
