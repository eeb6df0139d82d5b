import { Agent } from "../agent/agent.ts";
import { logFor, settingsFor } from "../runtime.ts";
import { STOPPING, stopSignal } from "./signals.ts";

export async function agent({ server, tag }: { server: string; tag: string }): Promise<void> {
  const settings = settingsFor({});
  const log = logFor(settings);
  const running = new Agent({ server, tag, settings, log });
  void stopSignal().then((signal) => {
    log.info({ signal }, STOPPING);
    running.stop();
  });
  await running.run();
  log.info("stopped");
}
