/** Which constructs the API token may call. The admin token may call them all. */
import { MemqlError } from "../../../dsl/errors.ts";
import { suggest } from "../../../dsl/nearest.ts";
import type { Callable } from "../../../dsl/program.ts";
import type { Runtime } from "../../runtime.ts";
import type { Caller } from "./access.ts";

const WAYS_IN = ["stageOutboundRequest", "enqueueOutbound"];

/** Why the API token may not call it, if it may not. */
export function whyClosed(runtime: Runtime, callable: Callable): string | undefined {
  if (WAYS_IN.includes(callable.name)) return undefined;
  if (callable.kind === "native" || callable.source.pack === "platform") return "belongs to the platform";
  if (runtime.readsOutbound(callable.name)) return "reads outbound rows";
  return callable.serverOnly ? "is @serverOnly" : undefined;
}

/** The guard throws unless the caller may make the call. `where` starts its message. */
export function callGuard(runtime: Runtime): (caller: Caller | undefined, name: string, where?: string) => void {
  const { callables } = runtime.program;
  const open = new Set([...callables.values()].filter((each) => !whyClosed(runtime, each)).map((each) => each.name));
  return (caller, name, where = "") => {
    if (caller?.role === "admin" || open.has(name)) return;
    const callable = callables.get(name);
    if (callable) {
      throw new MemqlError(
        "forbidden",
        `${where}${name} ${whyClosed(runtime, callable)}; call it with the admin token`,
      );
    }
    const unknown = `there is no mutation, query or logic named ${JSON.stringify(name)}`;
    throw new MemqlError("unknownName", where + unknown + suggest(name, open));
  };
}
