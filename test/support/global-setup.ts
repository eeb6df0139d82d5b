import { startCluster } from "./postgres.ts";
import { needs } from "./programs.ts";

/** One cluster for all test files, unless MEMQL_TEST_POSTGRES_URL names a server. */
export default async function setup({ provide }) {
  const given = process.env.MEMQL_TEST_POSTGRES_URL;
  const initdb = given ? undefined : needs("initdb", "everything on PostgreSQL");
  // This cluster is never crashed, so it need not wait for the disk.
  const cluster = initdb ? await startCluster(initdb, { fsync: "off" }) : undefined;
  provide("postgresUrl", given || cluster?.url);
  return () => cluster?.remove();
}
