-- What each concept's table holds, as JSON.
CREATE TABLE memql_concepts (
  id TEXT PRIMARY KEY,
  layout TEXT NOT NULL
) WITHOUT ROWID;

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

-- due_at is NULL while an event is parked, or waits behind an earlier one of its row.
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
CREATE INDEX memql_events_due ON memql_events (subscription, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX memql_events_row ON memql_events (subscription, row_id);
CREATE INDEX memql_events_asleep ON memql_events (subscription, row_id) WHERE due_at IS NULL AND parked_at IS NULL;
CREATE INDEX memql_events_parked ON memql_events (memql_seq) WHERE parked_at IS NOT NULL;

CREATE TABLE memql_guards (
  key TEXT PRIMARY KEY,
  holder TEXT NOT NULL,
  expires_at INTEGER NOT NULL
) WITHOUT ROWID;

-- A count is the sum of its rows. Writers only append, so they never wait for each other.
CREATE TABLE memql_tallies (
  memql_seq INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  minute INTEGER NOT NULL,
  amount INTEGER NOT NULL
);
