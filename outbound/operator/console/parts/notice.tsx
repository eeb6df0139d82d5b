import { CircleAlert, type LucideIcon, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Status } from "../../../states.ts";
import { sentence } from "../format.ts";

interface Props {
  tone: Status;
  icon?: LucideIcon;
  title?: string;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Notice({ tone, icon: Icon = TriangleAlert, title, action, children }: Props) {
  return (
    <div class="notice" data-tone={tone}>
      <Icon />
      <p>
        {title && <strong>{title}</strong>} <span>{children}</span>
      </p>
      {action}
    </div>
  );
}

export function Failure({ title, message }: { title?: string; message: string | undefined }) {
  if (!message) return null;
  return (
    <div role="alert">
      <Notice tone="failed" icon={CircleAlert} title={title}>
        {sentence(message)}
      </Notice>
    </div>
  );
}
