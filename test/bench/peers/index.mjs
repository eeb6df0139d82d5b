// Each peer, tuned for throughput with a synced commit: stage(job), stageMany(jobs), work(), and left(), which says
// whether any job's result is not stored yet.
import { IN_FLIGHT } from "./send.mjs";

const ignore = () => {};

async function pgBoss({ dsn, work }, sender) {
  const { PgBoss } = await import("pg-boss");
  // A NOTIFY in each commit would slow its staging, so it is on only where it helps.
  const notify = work === "latency";
  const boss = new PgBoss({
    connectionString: dsn,
    max: 20,
    supervise: false,
    schedule: false,
    useListenNotify: notify,
  });
  await boss.start();
  await boss.createQueue("hooks", { notify });
  const options = {
    batchSize: 5000,
    pollingIntervalSeconds: 0.5,
    burstWhenBatchFull: true,
    localConcurrency: notify ? 1 : 3,
  };
  const anyLeft = "SELECT 1 FROM pgboss.job WHERE name = 'hooks' AND state < 'completed' LIMIT 1";
  const handle = (jobs) => sender.sendAll(jobs.map(({ data }) => data));
  return {
    stage: (job) => boss.send("hooks", job),
    stageMany: (jobs) =>
      boss.insert(
        "hooks",
        jobs.map((data) => ({ data })),
      ),
    // Statistics for the planner, gathered before the clock starts.
    prepare: () => boss.getDb().executeSql("ANALYZE"),
    work: () => boss.work("hooks", options, handle),
    left: async () => (await boss.getDb().executeSql(anyLeft)).rows.length > 0,
  };
}

async function graphileWorker({ dsn }, sender) {
  const { Logger, makeWorkerUtils, run } = await import("graphile-worker");
  const common = { connectionString: dsn, maxPoolSize: 20, logger: new Logger(() => ignore) };
  const utils = await makeWorkerUtils(common);
  await utils.migrate();
  const worker = { localQueue: { size: 5000 }, completeJobBatchDelay: 50, failJobBatchDelay: 50 };
  const taskList = { hook: sender.send };
  const anyLeft = (client) => client.query("SELECT 1 FROM graphile_worker._private_jobs LIMIT 1");
  return {
    stage: (job) => utils.addJob("hook", job),
    stageMany: (jobs) => utils.addJobs(jobs.map((payload) => ({ identifier: "hook", payload }))),
    prepare: () => utils.withPgClient((client) => client.query("ANALYZE")),
    work: () => run({ ...common, concurrency: IN_FLIGHT, noHandleSignals: true, taskList, preset: { worker } }),
    left: async () => (await utils.withPgClient(anyLeft)).rowCount > 0,
  };
}

async function bullmq({ redisPort }, sender) {
  const { Queue, Worker } = await import("bullmq");
  const { Redis } = await import("ioredis");
  const connect = () => new Redis({ host: "127.0.0.1", port: redisPort, maxRetriesPerRequest: null });
  const queue = new Queue("hooks", { connection: connect(), defaultJobOptions: { removeOnComplete: true } });
  await queue.waitUntilReady();
  const handle = async ({ data }) => void (await sender.send(data));
  return {
    stage: (job) => queue.add("hook", job),
    stageMany: (jobs) => queue.addBulk(jobs.map((data) => ({ name: "hook", data }))),
    work: () => new Worker("hooks", handle, { connection: connect(), concurrency: IN_FLIGHT }).waitUntilReady(),
    left: async () => (await queue.getJobCountByTypes("waiting", "active")) > 0,
  };
}

async function plainjob({ dsn }, sender) {
  const { better, defineQueue, defineWorker, JobStatus } = await import("plainjob");
  const { default: Database } = await import("better-sqlite3");
  const db = new Database(dsn);
  const logger = { debug: ignore, info: ignore, warn: ignore, error: console.error };
  const queue = defineQueue({ connection: better(db), logger });
  db.pragma("synchronous = FULL");
  const handle = ({ data }) => sender.send(JSON.parse(data));
  return {
    stage: (job) => queue.add("hook", job),
    stageMany: (jobs) => queue.addMany("hook", jobs),
    work() {
      for (let n = 0; n < IN_FLIGHT; n++)
        void defineWorker("hook", handle, { queue, logger, pollIntervall: 50 }).start();
    },
    left: () => [JobStatus.Pending, JobStatus.Processing].some((status) => queue.countJobs({ status }) > 0),
  };
}

function undici(_, sender) {
  const jobs = [];
  return {
    stageMany: (more) => jobs.push(...more),
    work: () => sender.sendAll(jobs),
    left: () => false,
  };
}

export const PEERS = { "pg-boss": pgBoss, "graphile-worker": graphileWorker, BullMQ: bullmq, plainjob, undici };
