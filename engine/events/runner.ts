import type { Engine } from "../engine.ts";
import type { Op } from "../op.ts";
import { TransactionLost } from "../store.ts";
import type { Transaction } from "../transaction.ts";
import type { CompiledAutomation } from "./automation.ts";
import { type Consumer, consume, nextDue } from "./consume.ts";

/** How soon to look again at an automation that another node is running. */
const BUSY_ELSEWHERE_MS = 100;

export function consumerOf(engine: Engine, automation: CompiledAutomation): Consumer {
  return {
    automation,
    retryMs: engine.options.runRetryMs,
    context: (tx, chain) => engine.context(tx, automation.effects, false, chain),
  };
}

async function runBatch(engine: Engine, automation: CompiledAutomation): Promise<number> {
  const consumer = consumerOf(engine, automation);
  const { seen, failures } = await engine
    .write((tx) => consume(tx, consumer, false))
    .catch((error: unknown) => {
      if (error instanceof TransactionLost) throw error;
      return engine.write((tx) => consume(tx, consumer, true));
    });
  for (const { parked, ...failure } of failures) {
    if (parked) engine.options.log.error(failure, "an automation run is parked; fix its cause, then run it again");
    else engine.options.log.warn(failure, "an automation run failed, and will be tried again");
  }
  return seen;
}

function* dueTimes(tx: Transaction, keys: string[]): Op<{ now: number; times: [string, number | null][] }> {
  return { now: tx.now, times: yield* nextDue(tx, keys) };
}

/** Runs a batch of each automation that has due events. `due` says whether any had; `nextInMs` is when to call again. */
export async function runDueEvents(engine: Engine): Promise<{ due: boolean; nextInMs: number }> {
  const { automations } = engine.events;
  if (automations.size === 0) return { due: false, nextInMs: Infinity };
  const { now, times } = await engine.read((tx) => dueTimes(tx, [...automations.keys()]));
  let due = false;
  let nextInMs = Infinity;
  for (const [key, dueAt] of times) {
    const automation = automations.get(key);
    if (!automation || dueAt === null) continue;
    due ||= dueAt <= now;
    const waitMs = dueAt > now ? dueAt - now : (await runBatch(engine, automation)) > 0 ? 0 : BUSY_ELSEWHERE_MS;
    nextInMs = Math.min(nextInMs, waitMs);
  }
  return { due, nextInMs };
}
