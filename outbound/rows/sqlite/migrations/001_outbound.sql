-- The queue that the row waits in, and that queue's destination.
ALTER TABLE "memql_platform__outboundRequest" ADD COLUMN memql_queue TEXT;
ALTER TABLE "memql_platform__outboundRequest" ADD COLUMN memql_destination TEXT;
-- When it may next be claimed. NULL on a waiting row that its orderKey holds back.
ALTER TABLE "memql_platform__outboundRequest" ADD COLUMN memql_due INTEGER
  CHECK (memql_due IS NULL OR status = 'pending' OR status = 'retrying' OR status = 'inDoubt');
-- The size of the larger body.
ALTER TABLE "memql_platform__outboundRequest" ADD COLUMN memql_bytes INTEGER;
-- The destination and the orderKey.
ALTER TABLE "memql_platform__outboundRequest" ADD COLUMN memql_order TEXT;
-- The automations that led to it.
ALTER TABLE "memql_platform__outboundRequest" ADD COLUMN memql_chain TEXT;
-- A digest of a channel row's subject, htmlBody and attachments.
ALTER TABLE "memql_platform__outboundRequest" ADD COLUMN memql_content TEXT;
-- The key of its claim in the guard ledger, until the claimant reports or the lease is found to have run out.
ALTER TABLE "memql_platform__outboundRequest" ADD COLUMN memql_claim TEXT
  CHECK (memql_claim IS NOT NULL OR status <> 'sending');
-- A digest of where the last at-most-once attempt went.
ALTER TABLE "memql_platform__outboundRequest" ADD COLUMN memql_address TEXT;
-- Attempts before the last requeue, leases that this attempt has outlived, and status queries about it.
ALTER TABLE "memql_platform__outboundRequest" ADD COLUMN memql_spent INTEGER;
ALTER TABLE "memql_platform__outboundRequest" ADD COLUMN memql_retakes INTEGER;
ALTER TABLE "memql_platform__outboundRequest" ADD COLUMN memql_asks INTEGER;
-- When it was completed.
ALTER TABLE "memql_platform__outboundRequest" ADD COLUMN memql_done INTEGER CHECK (
  CASE WHEN memql_done IS NULL
    THEN status = 'pending' OR status = 'sending' OR status = 'retrying' OR status = 'inDoubt'
    ELSE status = 'sent' OR status = 'failed' OR status = 'cancelled'
  END
);

CREATE INDEX memql_outbound_due ON "memql_platform__outboundRequest" (memql_queue, memql_due)
  WHERE memql_due IS NOT NULL;
CREATE INDEX memql_outbound_order ON "memql_platform__outboundRequest" (memql_order, status)
  WHERE memql_order IS NOT NULL;
CREATE INDEX memql_outbound_held ON "memql_platform__outboundRequest" (memql_order)
  WHERE memql_order IS NOT NULL AND memql_due IS NULL AND (status = 'pending' OR status = 'retrying');
CREATE INDEX memql_outbound_expiry ON "memql_platform__outboundRequest" ("expiresAt")
  WHERE "expiresAt" IS NOT NULL AND (status = 'pending' OR status = 'retrying');
CREATE INDEX memql_outbound_destination ON "memql_platform__outboundRequest" (memql_destination, "createdAt");
CREATE INDEX memql_outbound_channel ON "memql_platform__outboundRequest" (channel, "createdAt")
  WHERE channel IS NOT NULL;
CREATE INDEX memql_outbound_error ON "memql_platform__outboundRequest" ("errorClass", "createdAt")
  WHERE "errorClass" IS NOT NULL;
CREATE INDEX memql_outbound_dedupe ON "memql_platform__outboundRequest" ("dedupeKey", "createdAt")
  WHERE "dedupeKey" IS NOT NULL;

CREATE TABLE memql_outbound_log (
  memql_seq INTEGER PRIMARY KEY,
  request INTEGER NOT NULL,
  claim TEXT,
  logged_at INTEGER NOT NULL,
  kind TEXT NOT NULL,
  number INTEGER NOT NULL,
  node TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  duration_ms INTEGER,
  target TEXT,
  body_sha256 TEXT,
  request_headers TEXT,
  response_status INTEGER,
  excerpt TEXT,
  outcome TEXT NOT NULL,
  detail TEXT
);
CREATE INDEX memql_outbound_log_request ON memql_outbound_log (request);

CREATE VIEW "memql_platform__outboundAttempt" AS
  SELECT log.memql_seq, CAST(log.memql_seq AS TEXT) AS id, logged_at AS "createdAt", logged_at AS "updatedAt",
    request.id AS "requestId", kind, number, node, started_at AS "startedAt", duration_ms AS "durationMs", log.target,
    body_sha256 AS "bodySha256", request_headers AS "requestHeaders", response_status AS "responseStatus", excerpt,
    outcome, detail
  FROM memql_outbound_log AS log JOIN "memql_platform__outboundRequest" AS request ON request.memql_seq = log.request;

-- What a purged channel row that was sent leaves behind.
CREATE TABLE memql_outbound_tombstones (
  id TEXT PRIMARY KEY,
  channel TEXT NOT NULL,
  idempotency_key TEXT NOT NULL,
  request_hash TEXT NOT NULL,
  connection TEXT,
  content TEXT
) WITHOUT ROWID;

CREATE TABLE memql_outbound_connections (
  code TEXT PRIMARY KEY,
  settings TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE memql_outbound_nodes (
  name TEXT PRIMARY KEY,
  started_at INTEGER NOT NULL,
  seen_at INTEGER NOT NULL,
  profile TEXT NOT NULL
);
