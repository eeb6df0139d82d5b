import { runAgent } from "../agent/agent.ts";
import { logFor, settingsFor } from "../runtime.ts";
import { stopSignal } from "./signals.ts";

export async function agent({ server, tag }: { server: string; tag: string }): Promise<void> {
  const stop = new AbortController();
  const settings = settingsFor({});
  const log = logFor(settings);
  void stopSignal().then((signal) => {
    log.info({ signal }, "stopping; running attempts finish first");
    stop.abort();
  });
  await runAgent({ server, tag, settings, log, signal: stop.signal });
  log.info("stopped");
}
