import { describe, expect, test } from "vitest";
import { outboxOn } from "../support/outbox.ts";
import { stores } from "../support/stores.ts";
import { BANK, balances, range, refusal } from "./support.ts";

const pack = `${BANK}
logic grade {
  args { n int }
  if args.n > 10 { size := "large" } else if args.n > 5 { size := "medium" } else { small := true }
  switch args.n {
    case 1, 2 { word := "few" }
    case 1 + 1, nil { word := "none" }
    default { word := "many" }
  }
  return { size: size, small: small, word: word }
}
logic firstBig {
  args { list []int }
  for n in args.list if n % 2 == 0 {
    if n == 2 { bonus := 100 }
    setBalance(id: toString(n), balance: n + (bonus ?? 0))
    if n > 5 { return n }
  }
  return
}
logic silent { x := now }
logic stamp { return [now, var("REGION")] }
logic failAfterWrite {
  args { id string! }
  mutation setBalance(id: args.id, balance: 1)
  stageOutboundRequest(requestId: args.id, medium: "webhook", target: "https://a.example", body: "{}")
  error("no good")
}
logic middle {
  setBalance(id: "middle", balance: 1)
  failAfterWrite(id: "inner") on error continue
  return "went on"
}
logic tolerant {
  query accounts()
  setBalance(id: "before", balance: 1)
  failed := logic failAfterWrite(id: "undone") on error continue
  refused := deposit(id: "before", amount: -5) on error continue
  nested := middle() on error continue
  return { failed: failed, refused: refused, nested: nested }
}
logic spin {
  args { list []int! }
  for a in args.list { for b in args.list { for c in args.list { x := a } } }
}
logic spinTolerantly {
  args { list []int! }
  setBalance(id: "a", balance: 1)
  spin(list: args.list) on error continue
}
logic each {
  args { list any }
  for x in args.list { y := x }
}`;

describe.each(stores)("$name", (store) => {
  test("branches bind names, and a switch takes its first match", async () => {
    const { callMany } = await outboxOn(store, { pack });
    expect(await callMany("grade", [{ n: 11 }, { n: 6 }, { n: 2 }, {}])).toEqual([
      { size: "large", word: "many" },
      { size: "medium", word: "many" },
      { small: true, word: "few" },
      { small: true, word: "none" },
    ]);
  });

  test("a loop filters, forgets its names and returns early", async () => {
    const outbox = await outboxOn(store, { pack });
    expect(await outbox.call("firstBig", { list: range(10) })).toBe(6);
    expect(await balances(outbox)).toEqual({ 0: 0, 2: 102, 4: 4, 6: 6 });
    expect([await outbox.call("firstBig"), await outbox.call("silent")]).toEqual([null, null]);
    await expect(outbox.call("each", { list: 3 })).rejects.toEqual(
      refusal("runFailed", /app.memql:\d+:\d+: for needs/),
    );
  });

  test("now is the database's clock, and var reads a setting", async () => {
    const { call } = await outboxOn(store, { pack, env: { MEMQL_VAR_REGION: "eu" } });
    const before = await call("setBalance", { id: "a", balance: 1 });
    const [now, region] = await call("stamp");
    const after = await call("setBalance", { id: "b", balance: 1 });
    expect([before.createdAt <= now, now <= after.createdAt, region]).toEqual([true, true, "eu"]);
  });

  test("error() undoes all that the run wrote", async () => {
    const outbox = await outboxOn(store, { pack });
    await expect(outbox.call("failAfterWrite", { id: "a" })).rejects.toEqual(
      refusal("runFailed", /app.memql:\d+:\d+: no good/),
    );
    expect([await balances(outbox), (await outbox.operations.list()).items]).toEqual([{}, []]);
  });

  test("on error continue undoes that call alone, at any depth", async () => {
    const outbox = await outboxOn(store, { pack });
    expect(await outbox.call("tolerant")).toEqual({ nested: "went on" });
    expect(await balances(outbox)).toEqual({ before: 1, middle: 1 });
    expect((await outbox.operations.status()).counts.pending).toBe(0);
  });

  test("a limit ends the run in spite of on error continue", async () => {
    const outbox = await outboxOn(store, { pack });
    await expect(outbox.call("spinTolerantly", { list: range(1000) })).rejects.toEqual(
      refusal("limitExceeded", "steps"),
    );
    expect(await balances(outbox)).toEqual({});
  });
});
