import type { Automation, Field, Trigger } from "../program.ts";
import { checkBody } from "./body.ts";
import { type Catalog, declared, type Item } from "./catalog.ts";
import { Inference } from "./expressions.ts";
import { checkFields } from "./fields.ts";
import { choices } from "./file.ts";
import { checkTrigger, TRIGGER_FORMS } from "./triggers.ts";
import { ANY, argumentsType, describe, fieldsOf, fits, rowType, typeOf } from "./types.ts";

type EventTrigger = Extract<Trigger, { kind: "event" }>;

/** What an event holds beside its row. */
function extrasOf({ concept }: EventTrigger): Field[] {
  const status = concept.fields.filter(({ name }) => name === "status");
  return [
    { name: "firstVersion", type: { kind: "bool" }, required: true },
    ...status.map(({ type }) => ({ name: "oldStatus", type, required: false })),
  ];
}

/** The arguments as the event fills them: a `string` that is bound to an enum holds only its values. */
function bindArguments({ syntax, file }: Item<"automation">, args: Field[], trigger: EventTrigger): Field[] {
  const offered = new Map([...fieldsOf(trigger.concept), ...extrasOf(trigger)].map((field) => [field.name, field]));
  return args.map((argument) => {
    const { name } = argument;
    const at = syntax.args.find((written) => written.name.text === name)?.name.at ?? syntax.name.at;
    const field = offered.get(name);
    if (field === undefined) {
      const advice = choices(name, offered.keys(), "it offers");
      file.report(at, `arguments come from the row by name, and ${trigger.concept.name} has no ${name}${advice}`);
      return argument;
    }
    const [given, wanted] = [typeOf(field.type), typeOf(argument.type)];
    if (!fits(given, wanted)) file.report(at, `${name} is ${describe(given)} in the row; give it that type here`);
    if (name === "oldStatus" && argument.required && trigger.event === "node.created") {
      file.report(at, "a new row has no oldStatus; remove it, or use node.updated");
    }
    const isNarrower = wanted.kind === "string" && (given.kind === "enum" || given.kind === "datetime");
    return isNarrower ? { ...argument, type: field.type } : argument;
  });
}

export function checkAutomation(item: Item<"automation">, catalog: Catalog): Automation | undefined {
  const { syntax, file, annotations } = item;
  const written = annotations.get("trigger");
  if (!written && !annotations.isFaulty) {
    file.report(syntax.name.at, `nothing would run ${syntax.name.text}; above it, write ${TRIGGER_FORMS}`);
  }
  const trigger = written && checkTrigger(written, file, catalog);
  const args = checkFields(syntax.args, "argument", file);
  const lambda = annotations.get("filter")?.options[0]?.value;
  const stray = trigger?.kind === "schedule" ? (syntax.args[0]?.name ?? lambda) : undefined;
  if (stray) file.report(stray.at, "a schedule has no row, so no args and no @filter; read rows with a query");

  const event = trigger?.kind === "event" ? trigger : undefined;
  const bound = event ? bindArguments(item, args, event) : args;
  const seenByFilter = event ? argumentsType([...extrasOf(event), ...bound]) : ANY;
  const filter =
    lambda && new Inference(file, catalog, seenByFilter).filter(lambda, event ? rowType(event.concept) : ANY);
  checkBody(syntax.body, new Inference(file, catalog, argumentsType(bound)));
  return trigger && { kind: "automation", ...declared(item), trigger, filter, args, body: syntax.body };
}
