/** Databases that can be taken away from the nodes, and what a run leaves in them. */
import Database from "better-sqlite3";
import { onTestFinished } from "vitest";
import { REQUESTS } from "../../outbound/rows/platform.ts";
import { eventually } from "../support/outbox.ts";
import { queryOnce, startCluster } from "../support/postgres.ts";
import { needs } from "../support/programs.ts";
import { sqlite, type TestStore } from "../support/stores.ts";

export interface Fragile {
  store: TestStore;
  dsn: string;
  /** Nothing can be written until `during` resolves. */
  outage(during: () => Promise<unknown>): Promise<void>;
}

async function lockableFile(): Promise<Fragile> {
  const dsn = await sqlite.create();
  return {
    store: sqlite,
    dsn,
    async outage(during) {
      const db = new Database(dsn, { timeout: 0 });
      await eventually(() => db.exec("BEGIN IMMEDIATE"));
      await during().finally(() => db.close());
    },
  };
}

async function crashableCluster(initdb: string): Promise<Fragile> {
  const cluster = await startCluster(initdb, { fsync: "on" });
  onTestFinished(() => cluster.remove());
  return {
    store: { name: "postgres", create: async () => cluster.url, query: queryOnce },
    dsn: cluster.url,
    async outage(during) {
      cluster.stop("immediate");
      await during().finally(cluster.start);
    },
  };
}

const initdb = needs("initdb", "a crash of PostgreSQL");

export const fragileDatabases = [
  { name: "sqlite", create: lockableFile },
  ...(initdb ? [{ name: "postgres", create: () => crashableCluster(initdb) }] : []),
];

const KEEP_LEASE = "INSERT INTO leases VALUES (NEW.key, NEW.expires_at)";
const LEASE_TRIGGERS = {
  sqlite: [`CREATE TRIGGER keep_lease AFTER INSERT ON memql_guards BEGIN ${KEEP_LEASE}; END`],
  postgres: [
    `CREATE FUNCTION keep_lease() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${KEEP_LEASE}; RETURN NULL; END $$`,
    "CREATE TRIGGER keep_lease AFTER INSERT ON memql_guards FOR EACH ROW EXECUTE FUNCTION keep_lease()",
  ],
};

/** The guard ledger is pruned, so the checks need a copy of it. */
export async function keepLeases({ store, dsn }: Fragile) {
  await store.query(dsn, "CREATE TABLE leases (key text PRIMARY KEY, expires_at bigint)");
  for (const sql of LEASE_TRIGGERS[store.name]) await store.query(dsn, sql);
}

/** Read with plain SQL, so that no fault in the product's queries can hide one in its writes. */
export async function readTables({ store, dsn }: Fragile) {
  const name = 'coalesce("idempotencyKey", id) AS name';
  const log = await store.query(
    dsn,
    `SELECT ${name}, kind, number, claim, logged_at, expires_at FROM memql_outbound_log AS log
     JOIN ${REQUESTS} AS request ON request.memql_seq = log.request JOIN leases ON leases.key = claim
     WHERE kind IN ('attempt', 'late', 'lease')`,
  );
  return {
    rows: await store.query(dsn, `SELECT ${name}, status, "errorClass", memql_claim AS claim FROM ${REQUESTS}`),
    log: log.map(({ logged_at, expires_at, ...entry }) => ({
      ...entry,
      loggedAt: Number(logged_at),
      leaseEnd: Number(expires_at),
    })),
    effects: (await store.query(dsn, "SELECT cause FROM memql_app__effect")).map(({ cause }) => cause),
  };
}
