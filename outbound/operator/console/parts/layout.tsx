import { CloudOff, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { sentence } from "../format.ts";
import type { Resource } from "../resource.ts";
import { Failure } from "./notice.tsx";

interface Titled {
  title: string;
  children?: ComponentChildren;
}

export function PageHeader({ title, about, children }: Titled & { about: string }) {
  return (
    <header class="page-header">
      <div>
        <h1>{title}</h1>
        <p>{about}</p>
      </div>
      <div class="actions">{children}</div>
    </header>
  );
}

export function Panel({ title, aside, children }: Titled & { aside?: ComponentChildren }) {
  return (
    <section class="panel" aria-label={title}>
      <header class="panel-header">
        <h2>{title}</h2>
        <div class="actions">{aside}</div>
      </header>
      {children}
    </section>
  );
}

export function Empty({
  icon: Icon,
  title,
  action,
  children,
}: Titled & { icon: LucideIcon; action?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon />
      <h3>{title}</h3>
      <p>{children}</p>
      {action}
    </div>
  );
}

export function Loaded<Data>({
  from,
  children,
}: {
  from: Resource<Data>;
  children: (data: Data) => ComponentChildren;
}) {
  if (from.data) {
    return (
      <>
        <Failure title="This may be out of date." message={from.error?.message} />
        {children(from.data)}
      </>
    );
  }
  if (!from.error) return <div class="skeleton" role="progressbar" aria-label="Loading" />;
  return (
    <div role="alert">
      <Empty icon={CloudOff} title="Could not load this">
        {sentence(from.error.message)}
      </Empty>
    </div>
  );
}

/** Links between pages that a cursor joins. */
export function Pager({ first, next }: { first: string | undefined; next: string | undefined }) {
  if (!first && !next) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {first && (
        <a class="button" href={first}>
          First page
        </a>
      )}
      {next && (
        <a class="button" href={next}>
          Next page
        </a>
      )}
    </nav>
  );
}
