import { MemqlError, parseCall, type Value } from "../../dsl/index.ts";
import { BatchError } from "../../engine/caller.ts";
import { openRuntime, type Runtime } from "../runtime.ts";
import { callFile } from "./calling/file.ts";
import { parseArguments } from "./calling/json-lines.ts";
import { UsageError } from "./failure.ts";
import { closing } from "./opening.ts";
import { note, printJson, printJsonPages } from "./terminal/output.ts";

interface CallOptions {
  args?: string;
  file?: string;
  all?: boolean;
  dryRun?: boolean;
}

const ARGS_FORM = `write it like --args '{"orderId": "A-1"}'`;

async function callOnce(runtime: Runtime, name: string, args: Value, all: boolean): Promise<void> {
  const first = await runtime.call(name, args);
  if (first.cursor === undefined) return await printJson(first.result);
  async function* pages(): AsyncGenerator<Value[]> {
    for (let page = first; ; page = await runtime.call(name, args, { cursor: page.cursor })) {
      yield page.result as Value[];
      if (!all || page.cursor === undefined) return;
    }
  }
  await printJsonPages(pages());
  if (!all) note("There are more rows: add --all.");
}

async function callDry(name: string, args: Value): Promise<void> {
  const { rehearse } = await import("./calling/dry-run.ts");
  const { results, ...effects } = await rehearse(name, [args]).catch((error: unknown) => {
    throw error instanceof BatchError ? new MemqlError(error.code, error.reason) : error;
  });
  await printJson({ result: results[0], ...effects });
}

export async function call(
  text: string,
  { args: json, file, all = false, dryRun = false }: CallOptions,
): Promise<void> {
  const { name, args: written } = parseCall(text);
  if (Object.keys(written).length > 0 && (json ?? file) !== undefined) {
    throw new UsageError(`the arguments are given twice; with --args or --file, write the name alone: ${name}`);
  }
  if (file !== undefined) return await callFile(name, file, dryRun);
  const args = json === undefined ? written : parseArguments(json, "--args", ARGS_FORM);
  if (dryRun) return await callDry(name, args);
  await closing(await openRuntime(), (runtime) => callOnce(runtime, name, args, all));
}
