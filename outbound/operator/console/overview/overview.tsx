import { Globe, ServerOff } from "lucide-preact";
import { STATUSES } from "../../../states.ts";
import type { Overview } from "../../operations.ts";
import { capped, compact, number, STATUS_LABELS, span } from "../format.ts";
import { href } from "../location.ts";
import { Chips, Health } from "../parts/badge.tsx";
import { Empty, Loaded, PageHeader, Panel } from "../parts/layout.tsx";
import type { Resource } from "../resource.ts";
import { Attention } from "./attention.tsx";
import { History } from "./history.tsx";

function Counts({ overview: { counts, oldest, now } }: { overview: Overview }) {
  return (
    <nav class="counts" aria-label="Rows by status">
      {STATUSES.map((status) => {
        const count = counts[status];
        const since = oldest[status];
        return (
          <a key={status} href={href("rows", { status })}>
            <span class="state" data-tone={status}>
              {STATUS_LABELS[status]}
            </span>
            <strong class={count === 0 ? "faint" : undefined} title={number(count)}>
              {count < 1_000_000 ? number(count) : compact(count)}
            </strong>
            <small>{since && `oldest ${span(Date.parse(now) - Date.parse(since))}`}</small>
          </a>
        );
      })}
    </nav>
  );
}

function Destinations({ destinations }: Pick<Overview, "destinations">) {
  if (destinations.length === 0) {
    return (
      <Empty icon={Globe} title="Nothing is waiting">
        A destination appears here while it has rows on their way.
      </Empty>
    );
  }
  return (
    <table>
      <thead>
        <tr>
          <th>Destination</th>
          <th class="w-m">Health</th>
          <th class="w-s numeric">Waiting</th>
          <th class="w-s numeric">In flight</th>
        </tr>
      </thead>
      <tbody>
        {destinations.map(({ destination, state, waiting, inFlight, lastError }) => (
          <tr key={destination}>
            <td class="lead">
              <a class="mono clip" href={href("rows", { destination })}>
                {destination}
              </a>
              <small>{lastError}</small>
            </td>
            <td>
              <Health state={state} waiting={waiting} inFlight={inFlight} />
            </td>
            <td class="numeric" data-label="Waiting">
              {capped(waiting)}
            </td>
            <td class="numeric" data-label="In flight">
              {number(inFlight)}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function LiveNodes({ nodes }: Pick<Overview, "nodes">) {
  if (nodes.length === 0) {
    return (
      <Empty icon={ServerOff} title="No live node">
        Nothing is delivered until a worker runs.
      </Empty>
    );
  }
  return (
    <ul class="list">
      {nodes.map(({ name, agentTag, media }) => (
        <li key={name}>
          <span class="state" data-tone="sent">
            <span class="mono clip">{name}</span>
          </span>
          <Chips names={agentTag ? [`agent: ${agentTag}`] : media} />
        </li>
      ))}
    </ul>
  );
}

function waitingLine({ oldest, counts, now }: Overview): string {
  const staged = [oldest.pending, oldest.retrying].flatMap((time) => (time ? [Date.parse(time)] : []));
  if (staged.length === 0) return "No row is waiting.";
  const age = span(Date.parse(now) - Math.min(...staged));
  return `${number(counts.pending + counts.retrying)} waiting, the oldest for ${age}.`;
}

export function OverviewView({ range, status }: { range: string | undefined; status: Resource<Overview> }) {
  return (
    <>
      <PageHeader
        title="Overview"
        about={status.data ? waitingLine(status.data) : "What is on its way, and what is stuck."}
      />
      <Loaded from={status}>
        {(overview) => (
          <>
            <Attention overview={overview} />
            <Counts overview={overview} />
            <History range={range} />
            <div class="columns">
              <Panel title="Destinations">
                <Destinations destinations={overview.destinations} />
              </Panel>
              <Panel title="Live nodes" aside={<a href={href("nodes")}>Details</a>}>
                <LiveNodes nodes={overview.nodes} />
              </Panel>
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
