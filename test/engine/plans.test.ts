import { describe, expect, test } from "vitest";
import { runDueEvents } from "../../engine/events/runner.ts";
import { select } from "../../engine/op.ts";
import { runtimeOn } from "../support/outbox.ts";
import { stores } from "../support/stores.ts";
import { range } from "./support.ts";

const ROWS = Number(process.env.MEMQL_TEST_ROWS ?? 10_000);
const pack = `
concept item { status enum("rare", "common", "other")!, owner string, code string, n int, doneAt datetime, text string @large }
mutation item put {
  args { id string!, status string, owner string, code string, n int, text string }
  insert { accept { id, status, owner, code, n, text } }
}
query item newest { }
query item byId { args { id string! } filter row => row.id == args.id }
query item byStatus { args { status string } filter row => args.status == nil || row.status == args.status sort "row.createdAt" }
query item ranked { args { status string! } filter row => row.status == args.status sort "row.n", "desc", "row.code" }
query item undone { args { status string! } filter row => row.status == args.status && row.doneAt == nil }
query item either { filter row => row.status in ["rare", "common"] sort "row.code" }
query item unowned { filter row => row.owner == nil sort "row.n" }
query item from { args { n int! } filter row => row.n >= args.n sort "row.n" }
query item coded { args { prefix string! } filter row => row.code startsWith args.prefix sort "row.code" }
@trigger(event="node.created", concept="v1:app:item")
automation seen { args { id string! } byId(id: args.id) }
@trigger(event="node.updated", concept="v1:app:item")
automation changed { args { id string! } byId(id: args.id) }`;

const READ_SO_FAR = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname LIKE 'memql%'";

/** Watches an op for work that grows with the tables. PostgreSQL counts the rows it read; SQLite shows its plans. */
const WATCHERS = {
  *postgres(op, most, waste) {
    const [[before]] = yield* select(READ_SO_FAR);
    const result = yield* op;
    const [[after]] = yield* select(READ_SO_FAR);
    if (after - before > most) waste.push(`read ${after - before} rows`);
    return result;
  },
  *sqlite(op, _, waste) {
    let state = op.next();
    for (; !state.done; state = op.next(yield state.value)) {
      const { sql = "", parameters } = state.value;
      if (!/^(SELECT|UPDATE|DELETE)/.test(sql)) continue;
      const plan = (yield* select(`EXPLAIN QUERY PLAN ${sql}`, parameters)).map((step) => step[3]);
      const inOrder = (step) => / USING (COVERING )?INDEX/.test(step) && sql.includes("LIMIT");
      const scans = (step) => /^SCAN (e|earlier|memql_(app|events)\w*)\b/.test(step) && !inOrder(step);
      if (plan.some((step) => scans(step) || step.includes("TEMP B-TREE"))) waste.push(`${sql}: ${plan}`);
    }
    return state.value;
  },
};

describe.each(stores)("$name", (store) => {
  test("a page of a declared query, and a batch of events, cost the same in a large table", async () => {
    const runtime = await runtimeOn(store, { pack });
    const { engine } = runtime.platform;
    const items = range(ROWS).map((n) => ({
      id: `${n}`,
      status: n % 1000 === 0 ? "rare" : "common",
      owner: n % 2 ? undefined : "ada",
      code: String(n).padStart(7, "0"),
      n: n % 10,
      text: "t",
    }));
    await runtime.batch(items.map((args) => ({ name: "put", args })));
    // A backlog of events that all belong to one row.
    await store.query(
      runtime.settings.database,
      `INSERT INTO memql_events (subscription, row_id, payload, created_at, due_at)
       SELECT 'changed node.updated v1:app:item', '0', payload, created_at, due_at FROM memql_events`,
    );
    if (store.name === "postgres") await store.query(runtime.settings.database, "ANALYZE");

    const waste = [];
    const read = engine.store.read.bind(engine.store);
    const write = engine.store.write.bind(engine.store);
    engine.store.read = (op) => read(WATCHERS[store.name](op, 500, waste));
    engine.store.write = (start) => write(() => WATCHERS[store.name](start(), 2500, waste));

    for (const [name, args] of [
      ["newest", {}],
      ["byId", { id: "7" }],
      ["byStatus", {}],
      ["byStatus", { status: "rare" }],
      ["byStatus", { status: "common" }],
      ["ranked", { status: "common" }],
      ["undone", { status: "common" }],
      ["either", {}],
      ["unowned", {}],
      ["from", { n: 5 }],
      ["coded", { prefix: "000001" }],
    ]) {
      const { result, cursor } = await runtime.call(name, args);
      expect(result).not.toEqual([]);
      if (cursor) await runtime.call(name, args, { cursor });
      expect.soft(waste.splice(0), name).toEqual([]);
    }
    expect((await runDueEvents(engine)).due).toBe(true);
    expect(waste).toEqual([]);
  }, 180_000);
});
