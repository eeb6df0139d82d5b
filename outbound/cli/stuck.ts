/** What will not move without an operator, in words. */
import type { Overview, Unserved } from "../operator/operations.ts";
import { counted } from "./terminal/output.ts";

export function unservedText({ waiting, message }: Unserved): string {
  return `${counted(waiting, "row")} waiting: ${message}`;
}

export function whatIsStuck({ unserved, subscriptions, counts, parkedRuns, nodes }: Overview): string[] {
  const stuck = unserved.map(unservedText);
  for (const { automation, served, waiting } of subscriptions) {
    if (served || waiting === 0) continue;
    const fix =
      nodes.length === 0
        ? 'run "memql-outbound serve" with its pack'
        : `start one with its pack or, if it is gone for good, run "memql-outbound subscriptions remove ${automation}"`;
    stuck.push(`${counted(waiting, "event")} waiting: no live node runs the automation ${automation}; ${fix}`);
  }
  if (counts.inDoubt > 0) {
    const fix = 'see "memql-outbound list --status inDoubt", ask the recipient, then resolve them';
    stuck.push(`${counted(counts.inDoubt, "row")} in doubt: ${fix}`);
  }
  if (parkedRuns > 0) stuck.push(`${counted(parkedRuns, "automation run")} parked: see "memql-outbound runs list"`);
  return stuck;
}
