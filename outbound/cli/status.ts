import type { Overview } from "../operator/operations.ts";
import { STATUSES } from "../states.ts";
import { operating } from "./opening.ts";
import type { JsonOption } from "./options.ts";
import { whatIsStuck } from "./stuck.ts";
import { inertLine, printJson, styled, write } from "./terminal/output.ts";
import { shortened, table } from "./terminal/table.ts";

function sections(overview: Overview): string[] {
  const { counts, oldest, destinations, nodes } = overview;
  const byStatus = STATUSES.map((status) => [status, counts[status], oldest[status]]);
  const lanes = destinations.map(({ destination, state, waiting, inFlight, lastError }) => {
    return [destination, state, waiting, inFlight, shortened(lastError)];
  });
  const live = nodes.map(({ name, media, startedAt }) => {
    return [name, media.join(", ") || "nothing", startedAt];
  });
  return [
    table(["status", "rows", "oldest"], byStatus),
    lanes.length > 0 ? table(["destination", "state", "waiting", "in flight", "last error"], lanes) : "",
    live.length > 0 ? table(["node", "delivers", "started"], live) : "No node is live.\n",
    whatIsStuck(overview)
      .map((line) => `${styled("yellow", inertLine(line))}\n`)
      .join(""),
  ];
}

export async function status({ json }: JsonOption): Promise<void> {
  const overview = await operating(({ operations }) => operations.status());
  await (json ? printJson(overview) : write(sections(overview).filter(Boolean).join("\n")));
}
