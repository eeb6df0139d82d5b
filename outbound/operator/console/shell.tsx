import { Cable, Inbox, LayoutDashboard, LogOut, Server, Workflow } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Overview } from "../operations.ts";
import { setToken } from "./api.ts";
import { CardView } from "./card/card.tsx";
import { ConnectionsView } from "./connections/connections.tsx";
import { number } from "./format.ts";
import { href, type Params, place } from "./location.ts";
import logo from "./logo.svg";
import { OverviewView } from "./overview/overview.tsx";
import { useServerClock } from "./parts/time.tsx";
import { Toast } from "./parts/toast.tsx";
import { type Resource, useResource } from "./resource.ts";
import { RowsView } from "./rows/rows.tsx";
import { AutomationsView } from "./system/automations.tsx";
import { NodesView } from "./system/nodes.tsx";

const SECTIONS = [
  { view: "", label: "Overview", Icon: LayoutDashboard },
  { view: "rows", label: "Rows", Icon: Inbox, tone: "inDoubt", waiting: (all: Overview) => all.counts.inDoubt },
  { view: "connections", label: "Connections", Icon: Cable },
  {
    view: "automations",
    label: "Automations",
    Icon: Workflow,
    tone: "failed",
    waiting: (all: Overview) => all.parkedRuns,
  },
  { view: "nodes", label: "Nodes", Icon: Server },
];

function View({ view, params, status }: { view: string; params: Params; status: Resource<Overview> }) {
  switch (view) {
    case "rows":
      return <RowsView params={params} overview={status.data} />;
    case "row":
      return <CardView key={params.id} id={params.id ?? ""} overview={status.data} />;
    case "connections":
      return <ConnectionsView overview={status.data} />;
    case "automations":
      return <AutomationsView cursor={params.cursor} status={status} />;
    case "nodes":
      return <NodesView status={status} />;
    default:
      return <OverviewView range={params.range} status={status} />;
  }
}

export function Shell() {
  const { view, params } = place.value;
  const status = useResource<Overview>("/status");
  const section = SECTIONS.find((each) => each.view === (view === "row" ? "rows" : view));
  const main = useRef<HTMLElement>(null);
  useServerClock(status.data?.now);

  useLayoutEffect(() => {
    document.title = `${section?.label ?? "Overview"} · memql-outbound`;
    main.current?.focus();
    window.scrollTo(0, 0);
  }, [view, section]);

  return (
    <div class="shell">
      <aside class="sidebar">
        <a class="brand" href={href("")}>
          <img src={logo} alt="" width="24" height="24" />
          memql-outbound
        </a>
        <nav aria-label="Sections">
          {SECTIONS.map((each) => {
            const waiting = status.data && each.waiting?.(status.data);
            return (
              <a key={each.view} href={href(each.view)} aria-current={each === section ? "page" : undefined}>
                <each.Icon />
                <span>{each.label}</span>
                {!!waiting && (
                  <b class="count" data-tone={each.tone} title="Waiting for you">
                    {number(waiting)}
                  </b>
                )}
              </a>
            );
          })}
        </nav>
        <footer>
          <span class="state" role="status" data-tone={status.error ? "failed" : "sent"}>
            {status.error ? "Not updating" : "Live"}
          </span>
          <button type="button" class="button quiet" onClick={() => setToken(null)}>
            <LogOut />
            Sign out
          </button>
        </footer>
      </aside>
      <main ref={main} tabIndex={-1}>
        <View view={view} params={params} status={status} />
      </main>
      <Toast />
    </div>
  );
}
