import { Inbox, SearchX } from "lucide-preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { STATUSES } from "../../../states.ts";
import type { Overview, Page, RowSummary } from "../../operations.ts";
import { plural } from "../format.ts";
import { href, type Params, query } from "../location.ts";
import { Empty, Loaded, PageHeader, Pager } from "../parts/layout.tsx";
import { useResource } from "../resource.ts";
import { RowActions } from "./actions.tsx";
import { FILTER_KEYS, Filters, StatusTabs } from "./filters.tsx";
import { RowTable } from "./table.tsx";

function NoRows({ filtered }: { filtered: boolean }) {
  if (!filtered) {
    return (
      <Empty icon={Inbox} title="No rows yet">
        A row appears here when your code calls <code>stageOutboundRequest</code> or <code>enqueueOutbound</code>.
      </Empty>
    );
  }
  const clear = (
    <a class="button" href={href("rows")}>
      Clear filters
    </a>
  );
  return (
    <Empty icon={SearchX} title="No row matches" action={clear}>
      Search takes a whole id, idempotency key or dedupe key.
    </Empty>
  );
}

export function RowsView({ params, overview }: { params: Params; overview: Overview | undefined }) {
  const filter: Params = Object.fromEntries(FILTER_KEYS.flatMap((key) => (params[key] ? [[key, params[key]]] : [])));
  const path = query({ ...filter, cursor: params.cursor });
  const [selected, select] = useState<RowSummary[]>([]);
  // Rows must not move under the pointer while they are being picked.
  const page = useResource<Page<RowSummary>>(path, selected.length > 0);
  useLayoutEffect(() => select([]), [path]);

  const rows = page.data?.items ?? [];
  const status = STATUSES.find((each) => each === filter.status);
  const { status: _, ...narrowing } = filter;

  return (
    <>
      <PageHeader title="Rows" about="Every webhook, email and file that was staged, newest first.">
        {/* Rows in doubt are picked by hand: a filter would take in ones that nobody has asked the recipient about. */}
        {status && status !== "inDoubt" && rows.length > 0 && selected.length === 0 && (
          <RowActions
            key={path}
            statuses={[status]}
            suffix=" all"
            target={{
              selection: { filter },
              what: `every ${query(narrowing) ? "matching " : ""}${status} row`,
              scope: Object.entries(filter).map(([key, value]) => `${key}: ${value}`),
            }}
          />
        )}
      </PageHeader>
      <StatusTabs filter={filter} overview={overview} />
      <Filters filter={filter} overview={overview} seen={rows} />
      <section class="panel" aria-label="Rows">
        <Loaded from={page}>
          {() =>
            rows.length > 0 ? (
              <RowTable rows={rows} selected={selected} onSelect={select} />
            ) : (
              <NoRows filtered={path !== ""} />
            )
          }
        </Loaded>
      </section>
      <Pager
        first={params.cursor && href("rows", filter)}
        next={page.data?.cursor && href("rows", { ...filter, cursor: page.data.cursor })}
      />
      {selected.length > 0 && (
        <section class="selection actions" aria-label="Selection">
          <strong>{selected.length} selected</strong>
          <RowActions
            statuses={selected.map((row) => row.status)}
            target={{ selection: { ids: selected.map(({ id }) => id) }, what: plural(selected.length, "selected row") }}
            onDone={() => select([])}
          />
          <button type="button" class="button quiet" onClick={() => select([])}>
            Clear
          </button>
        </section>
      )}
    </>
  );
}
