import { Search } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { ERROR_CLASSES, STATUSES } from "../../../states.ts";
import type { Overview } from "../../operations.ts";
import { compact, dateTime, ERROR_LABELS, STATUS_LABELS } from "../format.ts";
import { go, href, type Params, refine } from "../location.ts";
import { now } from "../parts/time.tsx";

export const FILTER_KEYS = ["status", "search", "channel", "destination", "errorClass", "since"] as const;

const HOURS_BACK = { "Last hour": 1, "Last 24 hours": 24, "Last 7 days": 168, "Last 30 days": 720 };

interface Props {
  filter: Params;
  overview: Overview | undefined;
}

export function StatusTabs({ filter, overview }: Props) {
  return (
    <nav class="tabs" aria-label="Status">
      {[undefined, ...STATUSES].map((status) => (
        <a key={status} href={href("rows", { ...filter, status })} aria-current={filter.status === status}>
          {status ? STATUS_LABELS[status] : "All"}
          {status && overview && <small> {compact(overview.counts[status])}</small>}
        </a>
      ))}
    </nav>
  );
}

function SearchBox({ filter }: Pick<Props, "filter">) {
  const input = useRef<HTMLInputElement>(null);
  const [text, setText] = useState(filter.search ?? "");
  useEffect(() => setText(filter.search ?? ""), [filter.search]);
  useEffect(() => {
    function focusOnSlash(event: KeyboardEvent): void {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      input.current?.focus();
    }
    document.addEventListener("keydown", focusOnSlash);
    return () => document.removeEventListener("keydown", focusOnSlash);
  }, []);

  function search(event: Event): void {
    event.preventDefault();
    // A new search starts over: whoever has an id wants that row, whatever its status.
    if (text.trim()) go("rows", { search: text.trim() });
    else refine({ search: undefined });
  }

  return (
    <form class="search" onSubmit={search}>
      <Search />
      <input
        ref={input}
        type="search"
        aria-label="Search"
        placeholder="Exact id or key"
        spellcheck={false}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <kbd>/</kbd>
    </form>
  );
}

interface ChoiceProps {
  label: string;
  value: string | undefined;
  options: [value: string, label: string][];
  onChoose: (value: string) => void;
}

function Choice({ label, value = "", options, onChoose }: ChoiceProps) {
  const all = new Map([["", label], [value, value || label], ...options]);
  return (
    <select
      aria-label={label}
      class={value ? "set" : undefined}
      value={value}
      onChange={(event) => onChoose(event.currentTarget.value)}
    >
      {[...all].map(([each, text]) => (
        <option key={each} value={each}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function Filters({ filter, overview, seen }: Props & { seen: { destination: string; channel?: string }[] }) {
  const set = (key: string) => (value: string) => refine({ [key]: value });
  const named = (names: string[]) => names.sort().map((name): [string, string] => [name, name]);
  const channels = [
    ...(overview?.nodes ?? []).flatMap((node) => node.channels),
    ...seen.flatMap((row) => row.channel ?? []),
  ];
  const destinations = [...(overview?.destinations ?? []), ...seen].map(({ destination }) => destination);
  const periods = Object.entries(HOURS_BACK).map(([label, hours]): [string, string] => [String(hours), label]);
  if (filter.since) periods.push([filter.since, `Since ${dateTime(filter.since, { second: undefined })}`]);
  const hoursAgo = (hours: string) => hours && new Date(now.peek() - Number(hours) * 3_600_000).toISOString();

  return (
    <div class="filters">
      <SearchBox filter={filter} />
      <Choice label="Any channel" value={filter.channel} options={named(channels)} onChoose={set("channel")} />
      <Choice
        label="Any destination"
        value={filter.destination}
        options={named(destinations)}
        onChoose={set("destination")}
      />
      <Choice
        label="Any error"
        value={filter.errorClass}
        options={ERROR_CLASSES.map((each) => [each, ERROR_LABELS[each]])}
        onChoose={set("errorClass")}
      />
      <Choice
        label="Any time"
        value={filter.since}
        options={periods}
        onChoose={(hours) => set("since")(hoursAgo(hours))}
      />
    </div>
  );
}
