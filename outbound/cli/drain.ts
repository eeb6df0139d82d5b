import type { Unserved } from "../operator/operations.ts";
import { servedMedia } from "../policy/media.ts";
import { openRuntime, type Runtime } from "../runtime.ts";
import type { Status } from "../states.ts";
import { closing } from "./opening.ts";
import type { JsonOption } from "./options.ts";
import { STOPPING, stopSignal } from "./signals.ts";
import { unservedText } from "./stuck.ts";
import { note, print, printJson } from "./terminal/output.ts";
import { withProgress } from "./terminal/progress.ts";

/** Once it has ended, the drain is no live node either, so what it does serve is left out. */
function servedHere({ settings, platform }: Runtime, { kind, name }: Unserved): boolean {
  if (kind === "channel") return platform.channels.has(name);
  return kind === "medium" && servedMedia(settings, false).some((medium) => medium === name);
}

export async function drain({ json }: JsonOption): Promise<void> {
  const stop = stopSignal();
  const outcomes: Partial<Record<Status, number>> = { sent: 0, retrying: 0, failed: 0, inDoubt: 0 };
  await closing(await openRuntime(), async (runtime) => {
    const { counts } = await runtime.operations.status();
    const signal = await withProgress("delivering", counts.pending + counts.retrying, (onProgress) => {
      let done = 0;
      runtime.onAttempt(({ outcome }) => {
        outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
        onProgress(++done);
      });
      return Promise.race([runtime.drain(), stop]);
    });
    if (signal) return runtime.log.info({ signal }, STOPPING);
    if (!runtime.settings.enabled) note("warning: MEMQL_OUTBOUND_ENABLED is false, so nothing was delivered");
    const { unserved } = await runtime.operations.status();
    for (const gap of unserved) if (!servedHere(runtime, gap)) note(`warning: ${unservedText(gap)}`);
  });
  const parts = Object.entries(outcomes).map(([outcome, amount]) => `${amount} ${outcome}`);
  await (json ? printJson(outcomes) : print(parts.join(", ")));
}
