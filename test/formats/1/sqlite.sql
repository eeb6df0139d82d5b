PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE memql_formats (component TEXT PRIMARY KEY, version INTEGER NOT NULL);
INSERT INTO memql_formats VALUES('engine',1);
INSERT INTO memql_formats VALUES('outbound',1);
CREATE TABLE memql_concepts (
  id TEXT PRIMARY KEY,
  layout TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO memql_concepts VALUES('v1:books:invoice','{"fields":[{"name":"number","type":{"kind":"string"}},{"name":"status","type":{"kind":"enum","values":["open","booked"]}},{"name":"total","type":{"kind":"float"}},{"name":"lines","type":{"kind":"int"}},{"name":"paid","type":{"kind":"bool"}},{"name":"dueAt","type":{"kind":"datetime"}},{"name":"tags","type":{"kind":"list","item":{"kind":"string"}}},{"name":"buyer","type":{"kind":"object"}},{"name":"text","type":{"kind":"string"},"large":true}],"indexes":[{"name":"memql_i_2f825cb90d17","keys":[{"field":"number","direction":"asc"}],"unique":true,"partial":true},{"name":"memql_i_25e11b2d3165","keys":[{"field":"number","direction":"asc"}],"unique":false,"partial":false}],"accepted":["824dfa280181"]}');
INSERT INTO memql_concepts VALUES('v1:platform:outboundRequest','{"fields":[{"name":"medium","type":{"kind":"enum","values":["webhook","email","sftp"]}},{"name":"target","type":{"kind":"string"}},{"name":"subject","type":{"kind":"string"}},{"name":"body","type":{"kind":"string"},"large":true},{"name":"htmlBody","type":{"kind":"string"},"large":true},{"name":"attachments","type":{"kind":"list","item":{"kind":"object"}},"large":true},{"name":"dedupeKey","type":{"kind":"string"}},{"name":"requestedBy","type":{"kind":"string"}},{"name":"orderKey","type":{"kind":"string"}},{"name":"notBefore","type":{"kind":"datetime"}},{"name":"expiresAt","type":{"kind":"datetime"}},{"name":"status","type":{"kind":"enum","values":["pending","sending","retrying","inDoubt","sent","failed","cancelled"]}},{"name":"attempts","type":{"kind":"int"}},{"name":"lastError","type":{"kind":"string"}},{"name":"errorClass","type":{"kind":"enum","values":["transient","noResponse","policy","config","auth","rejected","exhausted","expired"]}},{"name":"nextAttemptAt","type":{"kind":"datetime"}},{"name":"sentAt","type":{"kind":"datetime"}},{"name":"externalId","type":{"kind":"string"}},{"name":"channel","type":{"kind":"string"}},{"name":"delivery","type":{"kind":"enum","values":["atMostOnce","atLeastOnce"]}},{"name":"connection","type":{"kind":"string"}},{"name":"idempotencyKey","type":{"kind":"string"}},{"name":"requestHash","type":{"kind":"string"}},{"name":"responseStatus","type":{"kind":"int"}},{"name":"responseBody","type":{"kind":"string"},"large":true},{"name":"acknowledgedAt","type":{"kind":"datetime"}}],"indexes":[{"name":"memql_i_495184f121c2","keys":[{"field":"idempotencyKey","direction":"asc"},{"field":"channel","direction":"asc"}],"unique":true,"partial":true},{"name":"memql_i_b5ff9a46ee3f","keys":[{"field":"status","direction":"asc"},{"field":"createdAt","direction":"asc"}],"unique":false,"partial":false},{"name":"memql_i_932ecbda9955","keys":[{"field":"channel","direction":"asc"},{"field":"acknowledgedAt","direction":"asc"},{"field":"createdAt","direction":"asc"}],"unique":false,"partial":true},{"name":"memql_i_c5c03f2bb309","keys":[{"field":"channel","direction":"asc"},{"field":"acknowledgedAt","direction":"asc"},{"field":"status","direction":"asc"},{"field":"createdAt","direction":"asc"}],"unique":false,"partial":true}],"accepted":["44d823522d75"]}');
CREATE TABLE memql_subscriptions (
  key TEXT PRIMARY KEY,
  automation TEXT NOT NULL,
  concept TEXT NOT NULL,
  event TEXT NOT NULL,
  -- The names of the fields that it reads, as JSON.
  fields TEXT NOT NULL,
  -- Whether its events carry the row's @large fields.
  large INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO memql_subscriptions VALUES('book node.updated v1:books:invoice','book','v1:books:invoice','node.updated','["text"]',1);
CREATE TABLE memql_events (
  memql_seq INTEGER PRIMARY KEY AUTOINCREMENT,
  subscription TEXT NOT NULL,
  row_id TEXT NOT NULL,
  payload TEXT NOT NULL,
  chain TEXT,
  created_at INTEGER NOT NULL,
  due_at INTEGER,
  attempts INTEGER NOT NULL DEFAULT 0,
  last_error TEXT,
  parked_at INTEGER,
  CHECK (parked_at IS NULL OR due_at IS NULL)
);
INSERT INTO memql_events VALUES(1,'book node.updated v1:books:invoice','a','{"row":{"id":"a","createdAt":"2025-01-01T00:00:00.432Z","updatedAt":"2025-01-01T00:00:00.432Z","number":"1","status":"booked","total":0.30000000000000004,"lines":2,"paid":false,"dueAt":"2020-02-29T12:00:00.000Z","tags":["x"],"buyer":{"name":"Zoë","address":{"city":"Bonn"}},"text":"first 😀\u0000"},"oldStatus":"open","firstVersion":false}',NULL,1735689600432,NULL,5,'packs/books/books.memql:46:88: var("BOOKS") has no value; set MEMQL_VAR_BOOKS',1735689600800);
INSERT INTO memql_events VALUES(2,'book node.updated v1:books:invoice','a','{"row":{"id":"a","createdAt":"2025-01-01T00:00:00.432Z","updatedAt":"2025-01-01T00:00:00.432Z","number":"1","status":"booked","total":0.30000000000000004,"lines":2,"paid":true,"dueAt":"2020-02-29T12:00:00.000Z","tags":["x"],"buyer":{"name":"Zoë","address":{"city":"Bonn"}},"text":"first 😀\u0000"},"oldStatus":"booked","firstVersion":false}',NULL,1735689600432,NULL,0,NULL,NULL);
CREATE TABLE memql_guards (
  key TEXT PRIMARY KEY,
  holder TEXT NOT NULL,
  expires_at INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO memql_guards VALUES('i2uWIQ3Rj4NA-Me20','node-d086',1735689900985);
INSERT INTO memql_guards VALUES('i2uWIQ3Rj4NA-Me21','node-d086',1735689901729);
INSERT INTO memql_guards VALUES('i2uWIQ3Rj4NA-Me22','node-d086',1735689901936);
INSERT INTO memql_guards VALUES('i2uWIQ3Rj4NA-Me23','node-d086',1735689901949);
CREATE TABLE memql_tallies (
  memql_seq INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  minute INTEGER NOT NULL,
  amount INTEGER NOT NULL
);
INSERT INTO memql_tallies VALUES(1,'pending',0,1);
INSERT INTO memql_tallies VALUES(2,'sending',0,0);
INSERT INTO memql_tallies VALUES(3,'sent',0,2);
INSERT INTO memql_tallies VALUES(4,'@sent',29985053,3);
INSERT INTO memql_tallies VALUES(5,'cancelled',0,1);
INSERT INTO memql_tallies VALUES(6,'failed',0,1);
INSERT INTO memql_tallies VALUES(7,'@failed',29985053,1);
INSERT INTO memql_tallies VALUES(8,'retrying',0,1);
INSERT INTO memql_tallies VALUES(9,'@retrying',29985053,1);
INSERT INTO memql_tallies VALUES(10,'inDoubt',0,1);
INSERT INTO memql_tallies VALUES(11,'@inDoubt',29985053,1);
INSERT INTO memql_tallies VALUES(12,'pending',0,1);
INSERT INTO memql_tallies VALUES(13,'pending',0,-1);
INSERT INTO memql_tallies VALUES(14,'sending',0,1);
INSERT INTO memql_tallies VALUES(15,'pending',0,1);
INSERT INTO memql_tallies VALUES(16,'pending',0,-1);
INSERT INTO memql_tallies VALUES(17,'sending',0,1);
INSERT INTO memql_tallies VALUES(18,'pending',0,1);
CREATE TABLE IF NOT EXISTS "memql_platform__outboundRequest" (memql_seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, "createdAt" INTEGER NOT NULL, "updatedAt" INTEGER NOT NULL, "medium" TEXT, "target" TEXT, "subject" TEXT, "dedupeKey" TEXT, "requestedBy" TEXT, "orderKey" TEXT, "notBefore" INTEGER, "expiresAt" INTEGER, "status" TEXT, "attempts" INTEGER, "lastError" TEXT, "errorClass" TEXT, "nextAttemptAt" INTEGER, "sentAt" INTEGER, "externalId" TEXT, "channel" TEXT, "delivery" TEXT, "connection" TEXT, "idempotencyKey" TEXT, "requestHash" TEXT, "responseStatus" INTEGER, "acknowledgedAt" INTEGER, memql_queue TEXT, memql_destination TEXT, memql_due INTEGER
  CHECK (memql_due IS NULL OR status = 'pending' OR status = 'retrying' OR status = 'inDoubt'), memql_bytes INTEGER, memql_order TEXT, memql_chain TEXT, memql_content TEXT, memql_claim TEXT
  CHECK (memql_claim IS NOT NULL OR status <> 'sending'), memql_address TEXT, memql_spent INTEGER, memql_retakes INTEGER, memql_asks INTEGER, memql_done INTEGER CHECK (
  CASE WHEN memql_done IS NULL
    THEN status = 'pending' OR status = 'sending' OR status = 'retrying' OR status = 'inDoubt'
    ELSE status = 'sent' OR status = 'failed' OR status = 'cancelled'
  END
));
INSERT INTO memql_platform__outboundRequest VALUES(1,'sent',1735689601644,1735689601782,'webhook','RECEIVER_ORIGIN','Grüße','d','books',NULL,NULL,NULL,'sent',1,NULL,NULL,NULL,1735689601781,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'webhook atLeastOnce  RECEIVER_ORIGIN','RECEIVER_ORIGIN',NULL,4,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1735689601782);
INSERT INTO memql_platform__outboundRequest VALUES(2,'failed',1735689601653,1735689601802,'webhook','RECEIVER_ORIGIN',NULL,NULL,NULL,NULL,NULL,NULL,'failed',1,'the receiver answered HTTP 400 Bad Request; the attempt log has its answer','rejected',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'webhook atLeastOnce  RECEIVER_ORIGIN','RECEIVER_ORIGIN',NULL,6,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1735689601802);
INSERT INTO memql_platform__outboundRequest VALUES(3,'retrying',1735689601659,1735689601826,'webhook','RECEIVER_ORIGIN',NULL,NULL,NULL,'k',NULL,NULL,'retrying',1,'the receiver answered HTTP 503 Service Unavailable','transient',1735689633132,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'webhook atLeastOnce  RECEIVER_ORIGIN','RECEIVER_ORIGIN',1735689633132,8,'["RECEIVER_ORIGIN","k"]',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO memql_platform__outboundRequest VALUES(4,'pending behind it',1735689601671,1735689601671,'webhook','RECEIVER_ORIGIN',NULL,NULL,NULL,'k',NULL,NULL,'pending',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'webhook atLeastOnce  RECEIVER_ORIGIN','RECEIVER_ORIGIN',NULL,17,'["RECEIVER_ORIGIN","k"]',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO memql_platform__outboundRequest VALUES(5,'cancelled',1735689601679,1735689601692,'webhook','RECEIVER_ORIGIN',NULL,NULL,NULL,NULL,NULL,NULL,'cancelled',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'webhook atLeastOnce  RECEIVER_ORIGIN','RECEIVER_ORIGIN',NULL,9,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1735689601692);
INSERT INTO memql_platform__outboundRequest VALUES(6,'channel:87c2e2dc7e2f434666c5ab6eecc7544d',1735689601704,1735689601868,'webhook',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'sent',1,NULL,NULL,NULL,1735689601853,'X-1','tax','atMostOnce','office','sent once','9902f6d8c659794c21650fa7024a666f5f575ec8bb46ea00ceb598bbfd9d0090',200,NULL,'webhook atMostOnce tax connection:office','connection:office',NULL,9,NULL,NULL,NULL,NULL,'58fd993d2821174eb24663931c92b934ba4220750daccd0672fee7e2f1a2f5c9',NULL,NULL,NULL,1735689601868);
INSERT INTO memql_platform__outboundRequest VALUES(7,'channel:c01e3eea763321f09ced42bf34911571',1735689601711,1735689601891,'webhook',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'inDoubt',1,'the connection broke before an answer came: other side closed; it may have arrived, so it is not sent again: find out from the recipient, then resolve the row','noResponse',NULL,NULL,NULL,'tax','atMostOnce','office','inDoubt once','5604ba37bc522962aa2a5130d1d41125da68b6a5075bcb24546b1f0ac000a0da',NULL,NULL,'webhook atMostOnce tax connection:office','connection:office',1735689641749,12,NULL,NULL,NULL,NULL,'58fd993d2821174eb24663931c92b934ba4220750daccd0672fee7e2f1a2f5c9',NULL,NULL,0,NULL);
INSERT INTO memql_platform__outboundRequest VALUES(8,'sending',1735689601932,1735689601936,'webhook','RECEIVER_ORIGIN',NULL,NULL,NULL,NULL,NULL,NULL,'sending',1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'webhook atLeastOnce  RECEIVER_ORIGIN','RECEIVER_ORIGIN',NULL,7,NULL,NULL,NULL,'i2uWIQ3Rj4NA-Me22',NULL,NULL,NULL,NULL,NULL);
INSERT INTO memql_platform__outboundRequest VALUES(9,'channel:815e1d22f7debc2eb57cea4ff4ca23fd',1735689601942,1735689601949,'webhook',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'sending',1,NULL,NULL,NULL,NULL,NULL,'tax','atMostOnce','office','sending once','aab5709ce283f2b5f01eddd01d78d598bb996752de3083162d74f725d2772b35',NULL,NULL,'webhook atMostOnce tax connection:office','connection:office',NULL,12,NULL,NULL,NULL,'i2uWIQ3Rj4NA-Me23','58fd993d2821174eb24663931c92b934ba4220750daccd0672fee7e2f1a2f5c9',NULL,NULL,NULL,NULL);
INSERT INTO memql_platform__outboundRequest VALUES(10,'channel:14a38d6cc5f93bcaeeb51bf44e8d49ba',1735689601962,1735689601962,'webhook',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'pending',0,NULL,NULL,NULL,NULL,NULL,'tax','atMostOnce','paused','p','d91ecf0855ca67d08885d876d35e001e828cca6325a0c25b301be0b58c32e177',NULL,NULL,'webhook atMostOnce tax connection:paused','connection:paused',1735689601962,12,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE IF NOT EXISTS "memql_platform__outboundRequest__body" (memql_seq INTEGER PRIMARY KEY, value BLOB NOT NULL);
INSERT INTO memql_platform__outboundRequest__body VALUES(1,X'73656e74');
INSERT INTO memql_platform__outboundRequest__body VALUES(2,X'6661696c6564');
INSERT INTO memql_platform__outboundRequest__body VALUES(3,X'7265747279696e67');
INSERT INTO memql_platform__outboundRequest__body VALUES(4,X'70656e64696e6720626568696e64206974');
INSERT INTO memql_platform__outboundRequest__body VALUES(5,X'63616e63656c6c6564');
INSERT INTO memql_platform__outboundRequest__body VALUES(6,X'73656e74206f6e6365');
INSERT INTO memql_platform__outboundRequest__body VALUES(7,X'696e446f756274206f6e6365');
INSERT INTO memql_platform__outboundRequest__body VALUES(8,X'73656e64696e67');
INSERT INTO memql_platform__outboundRequest__body VALUES(9,X'73656e64696e67206f6e6365');
INSERT INTO memql_platform__outboundRequest__body VALUES(10,X'70656e64696e67206f6e6365');
CREATE TABLE IF NOT EXISTS "memql_platform__outboundRequest__htmlBody" (memql_seq INTEGER PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS "memql_platform__outboundRequest__attachments" (memql_seq INTEGER PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS "memql_platform__outboundRequest__responseBody" (memql_seq INTEGER PRIMARY KEY, value BLOB NOT NULL);
INSERT INTO memql_platform__outboundRequest__responseBody VALUES(6,X'7b226964223a22582d31227d');
CREATE TABLE IF NOT EXISTS "memql_books__invoice" (memql_seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, "createdAt" INTEGER NOT NULL, "updatedAt" INTEGER NOT NULL, "number" TEXT, "status" TEXT, "total" REAL, "lines" INTEGER, "paid" INTEGER, "dueAt" INTEGER, "tags" TEXT, "buyer" TEXT);
INSERT INTO memql_books__invoice VALUES(1,'a',1735689600432,1735689600432,'1','booked',0.3000000000000000444,2,1,1582977600000,'["x"]','{"name":"Zoë","address":{"city":"Bonn"}}');
INSERT INTO memql_books__invoice VALUES(2,'b',1735689600432,1735689600432,'2','open',NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE IF NOT EXISTS "memql_books__invoice__text" (memql_seq INTEGER PRIMARY KEY, value BLOB NOT NULL);
INSERT INTO memql_books__invoice__text VALUES(1,X'666972737420f09f988000');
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
INSERT INTO memql_outbound_log VALUES(1,5,NULL,1735689601692,'operator',0,'node-d086',1735689601692,NULL,NULL,NULL,NULL,NULL,NULL,'cancelled','cancelled: not wanted');
INSERT INTO memql_outbound_log VALUES(2,1,'i2uWIQ3Rj4NA-Me21',1735689601782,'attempt',1,'node-d086',1735689601746,35,'RECEIVER_ORIGIN','7afbb3347fb7252e533d58d99d72d9106fc6fdb3f30df23fa70b764c15ac42c5','{"X-Memql-Outbound-Id":"sent","X-Memql-Dedupe-Key":"d","User-Agent":"memql-outbound","Content-Type":"application/json"}',200,'{"id":"X-1"}','sent',NULL);
INSERT INTO memql_outbound_log VALUES(3,2,'i2uWIQ3Rj4NA-Me21',1735689601802,'attempt',1,'node-d086',1735689601747,54,'RECEIVER_ORIGIN','5d28a90f4498a81461efbaf6f628a19d9778390bb5c81a393dd936181cc3d826','{"X-Memql-Outbound-Id":"failed","User-Agent":"memql-outbound","Content-Type":"application/json"}',400,NULL,'failed','the receiver answered HTTP 400 Bad Request; the attempt log has its answer');
INSERT INTO memql_outbound_log VALUES(4,3,'i2uWIQ3Rj4NA-Me21',1735689601826,'attempt',1,'node-d086',1735689601746,78,'RECEIVER_ORIGIN','66e11022d98ccacefb7fd99f9eedc2e877da472ad46bad0f331ead6786f76a32','{"X-Memql-Outbound-Id":"retrying","User-Agent":"memql-outbound","Content-Type":"application/json"}',503,NULL,'retrying','the receiver answered HTTP 503 Service Unavailable');
INSERT INTO memql_outbound_log VALUES(5,6,'i2uWIQ3Rj4NA-Me21',1735689601868,'attempt',1,'node-d086',1735689601749,104,'RECEIVER_ORIGIN','9902f6d8c659794c21650fa7024a666f5f575ec8bb46ea00ceb598bbfd9d0090','{"X-Memql-Outbound-Id":"channel:87c2e2dc7e2f434666c5ab6eecc7544d","User-Agent":"memql-outbound","Content-Type":"application/json","Idempotency-Key":"sent once"}',200,'{"id":"X-1"}','sent',NULL);
INSERT INTO memql_outbound_log VALUES(6,7,'i2uWIQ3Rj4NA-Me21',1735689601891,'attempt',1,'node-d086',1735689601749,142,'RECEIVER_ORIGIN','5604ba37bc522962aa2a5130d1d41125da68b6a5075bcb24546b1f0ac000a0da','{"X-Memql-Outbound-Id":"channel:c01e3eea763321f09ced42bf34911571","User-Agent":"memql-outbound","Content-Type":"application/json","Idempotency-Key":"inDoubt once"}',NULL,NULL,'inDoubt','the connection broke before an answer came: other side closed');
CREATE TABLE memql_outbound_tombstones (
  id TEXT PRIMARY KEY,
  channel TEXT NOT NULL,
  idempotency_key TEXT NOT NULL,
  request_hash TEXT NOT NULL,
  connection TEXT,
  content TEXT
) WITHOUT ROWID;
INSERT INTO memql_outbound_tombstones VALUES('channel:90a3daae59e706302e63a1330e1c2ffe','tax','sent and purged','a7bae3653440188c33e71e3e83f3b08e628a2a4583dfdae44237b20ae54d750b','office',NULL);
CREATE TABLE memql_outbound_connections (
  code TEXT PRIMARY KEY,
  settings TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO memql_outbound_connections VALUES('office','{"code":"office","address":"RECEIVER_ORIGIN","concurrency":4,"paused":false}');
INSERT INTO memql_outbound_connections VALUES('paused','{"code":"paused","address":"RECEIVER_ORIGIN","paused":true}');
CREATE TABLE memql_outbound_nodes (
  name TEXT PRIMARY KEY,
  started_at INTEGER NOT NULL,
  seen_at INTEGER NOT NULL,
  profile TEXT NOT NULL
);
INSERT INTO memql_outbound_nodes VALUES('node-d086',1735689601919,1735689601919,'{"media":["webhook"],"channels":["tax"],"subscriptions":["book node.updated v1:books:invoice"],"credentials":[],"lanes":[{"destination":"connection:office","probing":false},{"destination":"RECEIVER_ORIGIN","probing":false}]}');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('memql_events',2);
CREATE INDEX memql_events_due ON memql_events (subscription, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX memql_events_row ON memql_events (subscription, row_id);
CREATE INDEX memql_events_asleep ON memql_events (subscription, row_id) WHERE due_at IS NULL AND parked_at IS NULL;
CREATE INDEX memql_events_parked ON memql_events (memql_seq) WHERE parked_at IS NOT NULL;
CREATE UNIQUE INDEX memql_i_495184f121c2 ON "memql_platform__outboundRequest" ("idempotencyKey" ASC, "channel" ASC) WHERE "idempotencyKey" IS NOT NULL;
CREATE INDEX memql_i_b5ff9a46ee3f ON "memql_platform__outboundRequest" ("status" ASC, "createdAt" ASC, memql_seq ASC);
CREATE INDEX memql_i_932ecbda9955 ON "memql_platform__outboundRequest" ("channel" ASC, "acknowledgedAt" ASC, "createdAt" ASC, memql_seq ASC) WHERE "channel" IS NOT NULL;
CREATE INDEX memql_i_c5c03f2bb309 ON "memql_platform__outboundRequest" ("channel" ASC, "acknowledgedAt" ASC, "status" ASC, "createdAt" ASC, memql_seq ASC) WHERE "channel" IS NOT NULL;
CREATE UNIQUE INDEX memql_i_2f825cb90d17 ON "memql_books__invoice" ("number" ASC) WHERE "number" IS NOT NULL;
CREATE INDEX memql_i_25e11b2d3165 ON "memql_books__invoice" ("number" ASC, memql_seq ASC);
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
CREATE INDEX memql_outbound_log_request ON memql_outbound_log (request);
CREATE VIEW "memql_platform__outboundAttempt" AS
  SELECT log.memql_seq, CAST(log.memql_seq AS TEXT) AS id, logged_at AS "createdAt", logged_at AS "updatedAt",
    request.id AS "requestId", kind, number, node, started_at AS "startedAt", duration_ms AS "durationMs", log.target,
    body_sha256 AS "bodySha256", request_headers AS "requestHeaders", response_status AS "responseStatus", excerpt,
    outcome, detail
  FROM memql_outbound_log AS log JOIN "memql_platform__outboundRequest" AS request ON request.memql_seq = log.request;
COMMIT;
