import { ChevronLeft, Paperclip, SearchX } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Card, Overview } from "../../operations.ts";
import { ERROR_LABELS, sentence, size } from "../format.ts";
import { href, lastList, query } from "../location.ts";
import { StatusBadge } from "../parts/badge.tsx";
import { CopyButton } from "../parts/copy.tsx";
import { Empty, Loaded, Panel } from "../parts/layout.tsx";
import { Notice } from "../parts/notice.tsx";
import { Exact, Relative } from "../parts/time.tsx";
import { useResource } from "../resource.ts";
import { RowActions } from "../rows/actions.tsx";
import { Holdup } from "./holdup.tsx";
import { Payload } from "./payload.tsx";
import { Timeline } from "./timeline.tsx";

function Facts({ card }: { card: Card }) {
  const code = (text?: string) => text && <span class="mono">{text}</span>;
  const time = (at?: string) => at && <Exact time={at} />;
  const facts: Record<string, ComponentChildren> = {
    Id: code(card.id),
    Medium: card.medium,
    Destination: <a href={href("rows", { destination: card.destination })}>{card.destination}</a>,
    Channel: card.channel && <a href={href("rows", { channel: card.channel })}>{card.channel}</a>,
    Delivery: card.delivery === "atMostOnce" ? "At most once" : "At least once",
    Subject: card.subject,
    Attempts: String(card.attempts),
    "Dedupe key": code(card.dedupeKey),
    "Order key": code(card.orderKey),
    "External id": code(card.externalId),
    "Answer status": card.responseStatus,
    "Body SHA-256": code(card.requestHash),
    "Not before": time(card.notBefore),
    Expires: time(card.expiresAt),
    "Next attempt": time(card.nextAttemptAt),
    Sent: time(card.sentAt),
    Acknowledged: time(card.acknowledgedAt),
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  return (
    <dl class="facts">
      {known.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Trouble({ card: { status, errorClass, lastError, nextAttemptAt } }: { card: Card }) {
  if (!lastError || status === "sent") return null;
  const next = status === "retrying" && nextAttemptAt && (
    <small>
      Next attempt <Relative time={nextAttemptAt} />
    </small>
  );
  return (
    <Notice tone={status} title={errorClass ? ERROR_LABELS[errorClass] : "Last error"} action={next}>
      {sentence(lastError)}
    </Notice>
  );
}

function Attachments({ attachments = [] }: Pick<Card, "attachments">) {
  if (attachments.length === 0) return null;
  return (
    <Panel title="Attachments">
      <ul class="list">
        {attachments.map(({ name, contentType, bytes }) => (
          <li key={name}>
            <span class="with-icon">
              <Paperclip />
              <span class="clip">{name}</span>
            </span>
            <small>
              {contentType} · {size(bytes)}
            </small>
          </li>
        ))}
      </ul>
    </Panel>
  );
}

function Sheet({ card, overview }: { card: Card; overview: Overview | undefined }) {
  const name = card.idempotencyKey ?? card.id;
  return (
    <>
      <header class="page-header">
        <div>
          <div class="card-title">
            <h1 class="mono">{name}</h1>
            <CopyButton what={card.idempotencyKey ? "key" : "id"} text={name} />
            <StatusBadge status={card.status} />
          </div>
          <p>To {card.target ?? card.destination}</p>
        </div>
        <div class="actions">
          {/* A decision is about the attempt that the operator saw, so a newer one closes the dialog. */}
          <RowActions
            key={card.attempts}
            statuses={[card.status]}
            target={{ selection: { ids: [card.id] }, what: "this row" }}
          />
        </div>
      </header>
      <Trouble card={card} />
      <Holdup card={card} overview={overview} />
      <div class="columns">
        <div class="stack">
          <Panel title="Timeline">
            <Timeline card={card} />
          </Panel>
          <Payload title="Body" text={card.body} />
          {card.htmlBody && <Payload title="HTML body" text={card.htmlBody} />}
          {card.responseBody && <Payload title="Answer" text={card.responseBody} />}
        </div>
        <div class="stack">
          <Panel title="Details">
            <Facts card={card} />
          </Panel>
          <Attachments attachments={card.attachments} />
        </div>
      </div>
    </>
  );
}

export function CardView({ id, overview }: { id: string; overview: Overview | undefined }) {
  const card = useResource<Card>(`/-/card${query({ id })}`);
  return (
    <>
      <a class="back" href={href("rows", lastList.value)}>
        <ChevronLeft />
        Back to the list
      </a>
      {card.error?.code === "notFound" ? (
        <Empty icon={SearchX} title="No such row">
          Nothing has the id <code>{id}</code>. It may have been purged.
        </Empty>
      ) : (
        <Loaded from={card}>{(data) => <Sheet card={data} overview={overview} />}</Loaded>
      )}
    </>
  );
}
