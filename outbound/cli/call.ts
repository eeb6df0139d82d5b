import { parseCall } from "../../dsl/index.ts";
import { openRuntime } from "../runtime.ts";
import { closing } from "./opening.ts";
import { printJson } from "./terminal/output.ts";

export async function call(text: string, options: { args?: string }): Promise<void> {
  const { name, args } = text.includes("(") ? parseCall(text) : { name: text, args: JSON.parse(options.args ?? "{}") };
  const { result } = await closing(await openRuntime(), (runtime) => runtime.call(name, args));
  await printJson(result);
}
