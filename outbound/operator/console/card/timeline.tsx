import { Plus, User } from "lucide-preact";
import type { Card, LogEntry } from "../../operations.ts";
import { duration, STATUS_LABELS, sentence } from "../format.ts";
import { STATUS_ICONS } from "../parts/badge.tsx";
import { Exact } from "../parts/time.tsx";

function heading({ kind, number }: LogEntry): string {
  switch (kind) {
    case "attempt":
      return `Attempt ${number}`;
    case "late":
      return `Late answer to attempt ${number}`;
    case "lease":
      return `Lease of attempt ${number} ran out`;
    case "statusQuery":
      return "Status query";
    case "operator":
      return "Operator";
  }
}

function Exchange({ entry: { target, requestHeaders = {}, bodySha256, excerpt } }: { entry: LogEntry }) {
  const headers = Object.entries(requestHeaders).map(([name, value]) => `${name}: ${value}`);
  const parts = Object.entries({
    Target: target,
    Headers: headers.join("\n"),
    "Body SHA-256": bodySha256,
    Answer: excerpt,
  });
  const known = parts.filter(([, text]) => text);
  if (known.length === 0) return null;
  return (
    <details>
      <summary>Request and answer</summary>
      <dl>
        {known.map(([label, text]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>
              <pre>{text}</pre>
            </dd>
          </div>
        ))}
      </dl>
    </details>
  );
}

function Entry({ entry }: { entry: LogEntry }) {
  const Icon = entry.kind === "operator" ? User : STATUS_ICONS[entry.outcome];
  const facts = [
    entry.responseStatus && `status ${entry.responseStatus}`,
    entry.durationMs !== undefined && duration(entry.durationMs),
    entry.node,
  ];
  return (
    <li data-tone={entry.outcome}>
      <Icon />
      <header>
        <strong>{heading(entry)}</strong>
        <span class="outcome">{STATUS_LABELS[entry.outcome]}</span>
        <Exact time={entry.startedAt} />
      </header>
      {entry.detail && <p>{sentence(entry.detail)}</p>}
      <small>{facts.filter(Boolean).join(" · ")}</small>
      <Exchange entry={entry} />
    </li>
  );
}

export function Timeline({ card }: { card: Card }) {
  return (
    <ol class="timeline">
      <li data-tone="pending">
        <Plus />
        <header>
          <strong>Staged</strong>
          <Exact time={card.createdAt} />
        </header>
        {card.requestedBy && <small>by {card.requestedBy}</small>}
      </li>
      {card.attemptLog.map((entry, index) => (
        <Entry key={index} entry={entry} />
      ))}
    </ol>
  );
}
