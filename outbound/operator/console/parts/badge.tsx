import {
  Ban,
  Check,
  CircleHelp,
  Clock,
  FileUp,
  type LucideIcon,
  Mail,
  RotateCw,
  Send,
  Webhook,
  X,
} from "lucide-preact";
import type { Medium, Status } from "../../../states.ts";
import type { DestinationHealth } from "../../operations.ts";
import { STATUS_LABELS } from "../format.ts";

export const STATUS_ICONS: Record<Status, LucideIcon> = {
  pending: Clock,
  sending: Send,
  retrying: RotateCw,
  inDoubt: CircleHelp,
  sent: Check,
  failed: X,
  cancelled: Ban,
};

export const MEDIUM_ICONS: Record<Medium, LucideIcon> = { webhook: Webhook, email: Mail, sftp: FileUp };

const HEALTH: Record<DestinationHealth["state"] | "idle", [label: string, tone: Status]> = {
  healthy: ["Healthy", "sent"],
  failing: ["Failing", "retrying"],
  probing: ["Down, probing", "failed"],
  unserved: ["Not served", "failed"],
  paused: ["Paused", "sending"],
  idle: ["Idle", "cancelled"],
};

export function StatusBadge({ status }: { status: Status }) {
  const Icon = STATUS_ICONS[status];
  return (
    <span class="badge" data-tone={status}>
      <Icon />
      {STATUS_LABELS[status]}
    </span>
  );
}

/** Health is read from the rows on their way, so with none of them nothing is known. */
export function Health({ state = "healthy", waiting, inFlight }: Partial<DestinationHealth>) {
  const [label, tone] = HEALTH[state === "healthy" && !waiting && !inFlight ? "idle" : state];
  return (
    <span class="state" data-tone={tone}>
      {label}
    </span>
  );
}

export function Chips({ names }: { names: string[] }) {
  if (names.length === 0) return <span class="faint">None</span>;
  return (
    <span class="chips">
      {names.map((name) => (
        <code key={name}>{name}</code>
      ))}
    </span>
  );
}
