/** One call for each record of a file, all or nothing. */
import type { Value } from "../../../dsl/index.ts";
import { openRuntime, type Runtime } from "../../runtime.ts";
import { closing } from "../opening.ts";
import { printJson, printJsonPages } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { blame, type Line, readJsonLines } from "./json-lines.ts";

/** Calls between two steps of the progress bar. They all share one transaction. */
const STEP = 2000;

function callEach({ caller, platform }: Runtime, name: string, lines: Line[]): Promise<Value[][]> {
  // A wrong name is no line's fault.
  platform.engine.callables.get(name);
  return withProgress(name, lines.length, (onProgress) =>
    caller.transaction(async (participant) => {
      const results: Value[][] = [];
      for (let start = 0; start < lines.length; start += STEP) {
        const some = lines.slice(start, start + STEP);
        try {
          results.push(await participant.many(some.map(({ args }) => ({ name, args }))));
        } catch (error) {
          blame(error, some);
        }
        onProgress(start + some.length);
      }
      return results;
    }),
  );
}

export async function callFile(name: string, path: string, dry: boolean): Promise<void> {
  const lines = await readJsonLines(path);
  if (!dry)
    return await printJsonPages(await closing(await openRuntime(), (runtime) => callEach(runtime, name, lines)));
  const { rehearse } = await import("./dry-run.ts");
  const each = lines.map(({ args }) => args);
  await printJson(await rehearse(name, each).catch((error: unknown) => blame(error, lines)));
}
