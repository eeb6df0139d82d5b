import type { Value } from "../dsl/index.ts";
import { type Caller, numbered, type Request } from "./caller.ts";
import type { Written } from "./calls/context.ts";
import type { Engine } from "./engine.ts";
import { type Consumer, consume, type Failure, lockName } from "./events/consume.ts";
import { consumerOf } from "./events/runner.ts";
import { type Op, select } from "./op.ts";
import type { Transaction } from "./transaction.ts";

export interface DryRun {
  results: Value[];
  /** In order. `by` is the call or the automation that wrote it. */
  writes: (Written & { by: string })[];
  /** Automation runs that failed. */
  failures: Failure[];
}

class RolledBack extends Error {
  readonly outcome: DryRun;

  constructor(outcome: DryRun) {
    super("a dry run is always rolled back");
    this.outcome = outcome;
  }
}

function* rehearse(tx: Transaction, engine: Engine, caller: Caller, requests: Request[]): Op<never> {
  const outcome: DryRun = { results: [], writes: [], failures: [] };
  const automations = [...engine.events.automations.values()];
  for (const { registration } of automations) yield* tx.dialect.lock(lockName(registration.key));
  const [newest] = yield* select<[number]>("SELECT coalesce(max(memql_seq), 0) FROM memql_events");

  for (const [index, { name, args }] of requests.entries()) {
    const trace: Written[] = [];
    try {
      outcome.results.push((yield* caller.job(name, args, { trace }).start(tx)).result);
    } catch (error) {
      throw numbered(error, index);
    }
    for (const written of trace) outcome.writes.push({ ...written, by: name });
  }
  for (let busy = true; busy;) {
    busy = false;
    for (const automation of automations) {
      const plain = consumerOf(engine, automation);
      const consumer: Consumer = {
        ...plain,
        only: { afterSeq: newest?.[0] ?? 0, now: tx.now },
        context: (inner, chain) => ({ ...plain.context(inner, chain), trace: [] }),
      };
      const { seen, failures, traces } = yield* consume(tx, consumer, true);
      for (const written of traces.flat()) outcome.writes.push({ ...written, by: automation.declaration.name });
      outcome.failures.push(...failures);
      busy ||= seen > 0;
    }
  }
  throw new RolledBack(outcome);
}

/** Makes the calls, runs the automations that they set off, and rolls it all back. */
export function dryRun(engine: Engine, caller: Caller, requests: Request[]): Promise<DryRun> {
  return engine
    .write((tx) => rehearse(tx, engine, caller, requests))
    .catch((error: unknown) => {
      if (error instanceof RolledBack) return error.outcome;
      throw error;
    });
}
