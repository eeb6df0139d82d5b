/** What `@trigger(…)` says. */
import { createRequire } from "node:module";
import type { Name } from "../ast.ts";
import { messageOf } from "../errors.ts";
import { suggest } from "../nearest.ts";
import type { Concept, RowEvent, Trigger } from "../program.ts";
import { openZone } from "../runtime/format.ts";
import type { Annotation } from "../syntax/declarations.ts";
import { quoted } from "../values.ts";
import { textsOf } from "./annotations.ts";
import { type Catalog, conceptId } from "./catalog.ts";
import { choices, type File } from "./file.ts";

const EVENTS: RowEvent[] = ["node.created", "node.updated"];
const KEYS = { event: ["event", "concept"], schedule: ["schedule", "timezone"] };
export const TRIGGER_FORMS = '@trigger(event="node.created", concept="v1:pack:name") or @trigger(schedule="0 9 * * *")';

function cronProblem(cron: string): string | undefined {
  if (!/^(\S{1,200}\s+){4,5}\S{1,200}$/.test(cron) || cron.includes(":"))
    return "it needs five fields, or six with the seconds first";
  const { Cron } = createRequire(import.meta.url)("croner") as typeof import("croner");
  try {
    return new Cron(cron, { timezone: "UTC" }).nextRun() === null ? "that day never comes" : undefined;
  } catch (error) {
    return messageOf(error).replace(/^CronPattern: |\.$/g, "");
  }
}

function checkSchedule(schedule: Name, zone: Name | undefined, file: File): Trigger {
  const cron = schedule.text.trim();
  const problem = cronProblem(cron);
  if (problem)
    file.report(schedule.at, `${quoted(cron)} is not a schedule: ${problem}; write one such as "0 */10 * * * *"`);
  if (zone) file.verify(zone.at, () => openZone(zone.text));
  return { kind: "schedule", cron, timezone: zone?.text ?? "UTC" };
}

function findConcept({ text, at }: Name, file: File, catalog: Catalog): Concept | undefined {
  const { concepts } = catalog.program;
  if (catalog.plugin.eventless.includes(text)) return file.report(at, `${text} raises no events; read it with a query`);
  const name = text.split(":").at(-1) ?? "";
  if (concepts.has(text) || catalog.isExcused(name)) return concepts.get(text);
  const ids = catalog.named(name, "concept").map((item) => conceptId(item.file.source.pack, name));
  if (ids.includes(text)) return file.report(at, `${name} is @disabled; enable it, or disable this too`);
  const advice = ids.length > 0 ? `; write "${ids[0]}"` : choices(text, concepts.keys(), "there are");
  return file.report(at, `there is no concept ${quoted(text)}${advice}`);
}

export function checkTrigger(annotation: Annotation, file: File, catalog: Catalog): Trigger | undefined {
  const keys = annotation.options.flatMap(({ key }) => key ?? []);
  const values = textsOf(annotation);
  const [event, concept, schedule, timezone] = [...KEYS.event, ...KEYS.schedule].map(
    (name) => values[keys.findIndex(({ text }) => text === name)],
  );
  file.refuseRepeats(keys);
  const allowed = schedule ? KEYS.schedule : KEYS.event;
  const strays = keys.filter(({ text }) => !allowed.includes(text));
  for (const { text, at } of strays) {
    const others = [...KEYS.event, ...KEYS.schedule].filter((key) => key !== text);
    file.report(at, `this trigger takes no ${text}${suggest(text, others) || `; write ${TRIGGER_FORMS}`}`);
  }
  if (schedule) return checkSchedule(schedule, timezone, file);
  if (!event || !concept) {
    if (strays.length > 0) return undefined;
    return file.report(
      annotation.name.at,
      `this trigger lacks its ${event ? "concept" : "event"}; write ${TRIGGER_FORMS}`,
    );
  }
  const known = EVENTS.find((name) => name === event.text);
  if (!known) file.report(event.at, `there is no event ${quoted(event.text)}; write "${EVENTS.join('" or "')}"`);
  const found = findConcept(concept, file, catalog);
  return found && { kind: "event", event: known ?? "node.updated", concept: found };
}
