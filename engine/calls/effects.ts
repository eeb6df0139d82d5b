import { type Call, callOf, type Statement, substatements } from "../../dsl/index.ts";
import type { Effects } from "./context.ts";

export function effectsOf(parts: { reads?: string; writes?: string; inserts?: string; rowsWritten?: number }): Effects {
  const only = (concept: string | undefined): Set<string> => new Set(concept === undefined ? [] : [concept]);
  const { reads, writes, inserts, rowsWritten = 0 } = parts;
  return { reads: only(reads), writes: only(writes), inserts: only(inserts), rowsWritten };
}

function* callsIn(body: Statement[], repeated: boolean): Generator<{ call: Call; repeated: boolean }> {
  for (const statement of body) {
    const call = callOf(statement);
    if (call) yield { call, repeated };
    else yield* callsIn(substatements(statement), repeated || statement.kind === "for");
  }
}

export function effectsOfBody(body: Statement[], callee: (name: string) => Effects): Effects {
  const total = effectsOf({});
  for (const { call, repeated } of callsIn(body, false)) {
    const effects = callee(call.name.text);
    for (const kind of ["reads", "writes", "inserts"] as const) for (const id of effects[kind]) total[kind].add(id);
    // A call behind a savepoint must not run in step with others either.
    total.rowsWritten += effects.rowsWritten * (repeated || call.continueOnError ? 2 : 1);
  }
  return total;
}

/** Whether runs with these effects may share their statements. */
export function runsInStep(effects: Effects): boolean {
  return effects.reads.size === 0 && effects.rowsWritten <= 1;
}
