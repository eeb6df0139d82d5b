/** Puts each logic after those it calls, so that their results are known. Recursion has no such order. */
import type { Call, Statement } from "../ast.ts";
import { LIMITS } from "../limits.ts";
import type { Item } from "./catalog.ts";

const MOST_NAMED = 10;

function callsIn(body: Statement[]): Call[] {
  return body.flatMap((statement): Call[] => {
    switch (statement.kind) {
      case "call":
        return [statement];
      case "if":
        return callsIn([...statement.body, ...statement.otherwise]);
      case "for":
        return callsIn(statement.body);
      case "switch":
        return callsIn([...statement.cases.flatMap((branch) => branch.body), ...statement.otherwise]);
      default:
        return statement.value?.kind === "call" ? [statement.value] : [];
    }
  });
}

interface Visit {
  item: Item<"logic">;
  /** Those still to follow, the next one last. */
  calls: Call[];
  /** How many logics deep its calls go, itself included. */
  depth: number;
  state: "new" | "open" | "done";
}

function recursion(cycle: Visit[], name: string): string {
  const names = cycle.slice(0, MOST_NAMED).map(({ item }) => item.syntax.name.text);
  const path = [...names, ...(cycle.length > MOST_NAMED ? ["…"] : []), name].join(" → ");
  return `${name} calls itself (${path}), and there is no recursion; loop with for`;
}

/** Keeps a stack of its own, since a chain of calls may be longer than JavaScript's. */
export function inCallOrder(logics: Item<"logic">[]): Item<"logic">[] {
  const visits = new Map<string, Visit>(
    logics.map((item) => [
      item.syntax.name.text,
      { item, calls: callsIn(item.syntax.body).reverse(), depth: 1, state: "new" },
    ]),
  );
  const ordered: Item<"logic">[] = [];
  for (const root of visits.values()) {
    const path = root.state === "new" ? [root] : [];
    for (let visit = path.at(-1); visit !== undefined; visit = path.at(-1)) {
      visit.state = "open";
      const call = visit.calls.at(-1);
      const callee = call && visits.get(call.name.text);
      if (call === undefined) {
        visit.state = "done";
        ordered.push(visit.item);
        path.pop();
      } else if (callee?.state === "new") path.push(callee);
      else {
        visit.calls.pop();
        const { file } = visit.item;
        if (callee?.state === "open")
          file.report(call.name.at, recursion(path.slice(path.indexOf(callee)), call.name.text));
        else if (callee) visit.depth = Math.max(visit.depth, callee.depth + 1);
        if (callee?.depth === LIMITS.callDepth) {
          file.report(
            call.name.at,
            `logic calls logic more than ${LIMITS.callDepth} deep from here; flatten the chain`,
          );
        }
      }
    }
  }
  return ordered;
}
