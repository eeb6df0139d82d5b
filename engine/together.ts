import type { Batch, Op, Step } from "./op.ts";
import type { Settled, Transaction } from "./transaction.ts";

const LARGEST_GROUP = 1000;

export interface Job<Result> {
  /** May be called more than once, if the job's work has been rolled back. */
  start(tx: Transaction): Op<Result>;
  /**
   * Neighbours with the same key run in step and share their batched statements. Only a run that reads nothing and
   * writes one row may have a key: it cannot tell that from running alone.
   */
  key?: object;
  /** Told at once of its own failure, before the next job starts. */
  failed?(error: unknown): void;
}

interface Member<Result> {
  op: Op<Result>;
  state: IteratorResult<Step, Result>;
}

function* shareSteps<Result>(group: Member<Result>[]): Op<void> {
  for (;;) {
    const waiting = new Map<Batch<unknown, unknown>, { members: Member<Result>[]; items: unknown[] }>();
    for (const member of group) {
      const { done, value: step } = member.state;
      if (done || step.kind !== "batched") continue;
      const entry = waiting.getOrInsertComputed(step.batch, () => ({ members: [], items: [] }));
      entry.members.push(member);
      entry.items.push(step.item);
    }
    if (waiting.size === 0) return;
    for (const [batch, { members, items }] of waiting) {
      const answers = yield* batch(items);
      members.forEach((member, index) => {
        member.state = member.op.next(answers[index]);
      });
    }
  }
}

function* finish<Result>({ op, state }: Member<Result>): Op<Result> {
  while (!state.done) {
    let answer: unknown;
    try {
      answer = yield state.value;
    } catch (error) {
      state = op.throw(error);
      continue;
    }
    state = op.next(answer);
  }
  return state.value;
}

/** Runs the jobs with the effect of running them in order. The first failure ends them all. */
export function* together<Result>(tx: Transaction, jobs: Job<Result>[]): Op<Result[]> {
  const results: Result[] = [];
  let group: Member<Result>[] = [];
  for (const [index, job] of jobs.entries()) {
    const op = job.start(tx);
    const state = op.next();
    group.push({ op, state });
    const inStep = job.key !== undefined && (state.done || state.value.kind === "batched");
    if (inStep && jobs[index + 1]?.key === job.key && group.length < LARGEST_GROUP) continue;
    if (group.length > 1) yield* shareSteps(group);
    for (const member of group) results.push(member.state.done ? member.state.value : yield* finish(member));
    group = [];
  }
  return results;
}

/** Runs each job behind a savepoint of its own, so that one that fails takes no other with it. */
export function* apart<Result>(tx: Transaction, jobs: Job<Result>[]): Op<Settled<Result>[]> {
  const results: Settled<Result>[] = [];
  for (const job of jobs) {
    const result = yield* tx.isolated(job.start(tx));
    if (!result.ok) job.failed?.(result.error);
    results.push(result);
  }
  return results;
}
