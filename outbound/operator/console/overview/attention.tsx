import { ArrowRight, CircleHelp, type LucideIcon, TriangleAlert, Workflow } from "lucide-preact";
import type { Status } from "../../../states.ts";
import type { Overview } from "../../operations.ts";
import { capped, plural, sentence } from "../format.ts";
import { href } from "../location.ts";

interface Concern {
  tone: Status;
  Icon: LucideIcon;
  title: string;
  text: string;
  link: string;
}

function concerns({ counts, unserved, parkedRuns, subscriptions }: Overview): Concern[] {
  const orphans = subscriptions.filter(({ served }) => !served).length;
  const found: (Concern | false)[] = [
    counts.inDoubt > 0 && {
      tone: "inDoubt",
      Icon: CircleHelp,
      title: `${plural(counts.inDoubt, "row")} in doubt`,
      text: "The request may have arrived, but no answer came. Check with the recipient, then resolve.",
      link: href("rows", { status: "inDoubt" }),
    },
    ...unserved.map(
      ({ waiting, message }): Concern => ({
        tone: "retrying",
        Icon: TriangleAlert,
        title: `${capped(waiting)} stuck`,
        text: sentence(message),
        link: href("nodes"),
      }),
    ),
    parkedRuns > 0 && {
      tone: "failed",
      Icon: Workflow,
      title: plural(parkedRuns, "parked run"),
      text: "An automation kept failing. Later events of the same row wait behind it.",
      link: href("automations"),
    },
    orphans > 0 && {
      tone: "retrying",
      Icon: Workflow,
      title: plural(orphans, "unserved subscription"),
      text: "Events are piling up for an automation that no live node has.",
      link: href("automations"),
    },
  ];
  return found.filter((concern) => concern !== false);
}

/** What will not get better by itself. */
export function Attention({ overview }: { overview: Overview }) {
  const found = concerns(overview);
  if (found.length === 0) return null;
  return (
    <section class="panel attention" aria-label="Needs attention">
      {found.map(({ tone, Icon, title, text, link }) => (
        <a key={text} href={link} data-tone={tone}>
          <Icon />
          <p>
            <strong>{title}</strong> <span>{text}</span>
          </p>
          <ArrowRight />
        </a>
      ))}
    </section>
  );
}
