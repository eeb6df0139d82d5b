import { operating } from "./opening.ts";
import type { JsonOption } from "./options.ts";
import { counted, note, print, printJson, write } from "./terminal/output.ts";
import { table } from "./terminal/table.ts";

export async function listSubscriptions({ json }: JsonOption): Promise<void> {
  const { subscriptions } = await operating(({ operations }) => operations.status());
  if (json) return await printJson(subscriptions);
  if (subscriptions.length === 0) return note("No subscriptions.");
  const rows = subscriptions.map(({ automation, event, concept, waiting, served }) => {
    return [automation, event, concept || "-", waiting, served ? "yes" : "no"];
  });
  await write(table(["automation", "event", "concept", "waiting", "served"], rows));
}

export async function removeSubscription(automation: string, { json }: JsonOption): Promise<void> {
  const dropped = await operating(({ operations }) => operations.removeSubscription(automation));
  await (json ? printJson({ dropped }) : print(`removed ${automation}, with ${counted(dropped, "waiting event")}`));
}
