import { ChartColumn } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Bucket } from "../../operations.ts";
import { compact, dateTime, number, STATUS_LABELS } from "../format.ts";
import { href } from "../location.ts";
import { Empty, Loaded, Panel } from "../parts/layout.tsx";
import { useResource } from "../resource.ts";

const HOUR = { name: "1h", minutes: 60 };
const RANGES = [HOUR, { name: "6h", minutes: 360 }, { name: "24h", minutes: 1440 }, { name: "7d", minutes: 10_080 }];
const SERIES = ["sent", "retrying", "failed", "inDoubt"] as const;
const TICKS = 6;

function total(bucket: Bucket): number {
  return SERIES.reduce((sum, series) => sum + bucket[series], 0);
}

/** A round top for the axis whose half is whole: `axisTop(730)` is 800. */
function axisTop(highest: number): number {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(highest / 3)));
  return Math.ceil(highest / step) * step;
}

function tickLabel(start: string, days: boolean): string {
  const date = new Date(start);
  return days ? date.toLocaleDateString("en", { month: "short", day: "numeric" }) : date.toTimeString().slice(0, 5);
}

function Chart({ buckets, days }: { buckets: Bucket[]; days: boolean }) {
  const [picked, pick] = useState<number>();
  const top = axisTop(Math.max(...buckets.map(total)));
  const last = buckets.length - 1;
  const bucket = picked === undefined ? undefined : buckets[picked];
  const shown = bucket ? [bucket] : buckets;
  const tickEvery = Math.ceil(buckets.length / TICKS);

  function step({ key }: KeyboardEvent): void {
    if (key === "ArrowLeft") pick(Math.max(0, (picked ?? last) - 1));
    if (key === "ArrowRight") pick(Math.min(last, (picked ?? last) + 1));
  }

  return (
    <div class="chart">
      <div class="legend">
        {SERIES.map((series) => (
          <span key={series} class="state" data-tone={series}>
            {STATUS_LABELS[series]} <b>{number(shown.reduce((sum, each) => sum + each[series], 0))}</b>
          </span>
        ))}
        <span class="when">{bucket && dateTime(bucket.start, { second: undefined })}</span>
      </div>
      <div class="y-axis" aria-hidden="true">
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{compact(value)}</span>
        ))}
      </div>
      <div
        class="bars"
        role="slider"
        tabIndex={0}
        aria-label="Outcomes over time"
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={picked ?? last}
        aria-valuetext={
          bucket &&
          [dateTime(bucket.start), ...SERIES.map((each) => `${bucket[each]} ${STATUS_LABELS[each]}`)].join(", ")
        }
        onKeyDown={step}
        onBlur={() => pick(undefined)}
        onPointerLeave={() => pick(undefined)}
      >
        {buckets.map((each, index) => (
          <div key={each.start} class={index === picked ? "picked" : undefined} onPointerEnter={() => pick(index)}>
            {SERIES.filter((series) => each[series] > 0).map((series) => (
              <i key={series} data-tone={series} style={{ height: `${(100 * each[series]) / top}%` }} />
            ))}
            {index % tickEvery === Math.floor(tickEvery / 2) && <span>{tickLabel(each.start, days)}</span>}
          </div>
        ))}
      </div>
    </div>
  );
}

export function History({ range: wanted }: { range: string | undefined }) {
  const range = RANGES.find(({ name }) => name === wanted) ?? HOUR;
  const history = useResource<{ items: Bucket[] }>(`/-/history?minutes=${range.minutes}`);
  const ranges = (
    <nav class="segments" aria-label="Time range">
      {RANGES.map(({ name }) => (
        <a key={name} href={href("", { range: name })} aria-current={name === range.name}>
          {name}
        </a>
      ))}
    </nav>
  );
  return (
    <Panel title="Deliveries" aside={ranges}>
      <div class="history">
        {/* The overview already says when the node is out of reach. */}
        <Loaded from={history.data ? { data: history.data } : history}>
          {({ items }) =>
            items.some((bucket) => total(bucket) > 0) ? (
              <Chart buckets={items} days={range.minutes > 1440} />
            ) : (
              <Empty icon={ChartColumn} title={`No attempts in the last ${range.name}`}>
                Deliveries and failures are charted here as they happen.
              </Empty>
            )
          }
        </Loaded>
      </div>
    </Panel>
  );
}
