/** Puts each logic after those it calls, so that their results are known. Recursion has no such order. */
import type { Name, Statement } from "../ast.ts";
import { LIMITS } from "../limits.ts";
import { callOf, substatements } from "../walk.ts";
import type { Item } from "./catalog.ts";

const MOST_NAMED = 10;

interface Site {
  name: Name;
  /** The blocks around the call, where each `else if` is one more. */
  blocks: number;
}

function callsIn(body: Statement[], blocks = 0): Site[] {
  return body.flatMap((statement): Site[] => {
    const call = callOf(statement);
    return call ? [{ name: call.name, blocks }] : callsIn(substatements(statement), blocks + 1);
  });
}

interface Visit {
  item: Item<"logic">;
  /** Those still to follow, the next one last. */
  calls: Site[];
  /** How many logics deep its calls go, itself included. */
  depth: number;
  /** The most blocks that are open on the way down them. */
  blocks: number;
  state: "new" | "open" | "done";
}

function recursion(cycle: Visit[], name: string): string {
  const names = cycle.slice(0, MOST_NAMED).map(({ item }) => item.syntax.name.text);
  const path = [...names, ...(cycle.length > MOST_NAMED ? ["…"] : []), name].join(" → ");
  return `${name} calls itself (${path}), and there is no recursion; loop with for`;
}

/** Both measures take JavaScript's stack when they run. Only the call that passes a limit is reported. */
function descend(visit: Visit, callee: Visit, site: Site): void {
  const { file } = visit.item;
  const blocks = site.blocks + callee.blocks;
  if (callee.depth === LIMITS.callDepth) {
    file.report(site.name.at, `logic calls logic more than ${LIMITS.callDepth} deep from here; flatten the chain`);
  } else if (blocks > LIMITS.treeDepth && callee.blocks <= LIMITS.treeDepth) {
    file.report(
      site.name.at,
      `this call and those under it stand in more than ${LIMITS.treeDepth} blocks; use a switch`,
    );
  }
  visit.depth = Math.max(visit.depth, callee.depth + 1);
  visit.blocks = Math.max(visit.blocks, blocks);
}

/** Keeps a stack of its own, since a chain of calls may be longer than JavaScript's. */
export function inCallOrder(logics: Item<"logic">[]): Item<"logic">[] {
  const visits = new Map<string, Visit>(
    logics.map((item) => [
      item.syntax.name.text,
      { item, calls: callsIn(item.syntax.body).reverse(), depth: 1, blocks: 0, state: "new" },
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
        if (callee?.state === "open") {
          visit.item.file.report(call.name.at, recursion(path.slice(path.indexOf(callee)), call.name.text));
        } else if (callee) descend(visit, callee, call);
      }
    }
  }
  return ordered;
}
