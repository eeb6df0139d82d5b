import { servedMedia } from "../policy/media.ts";
import { openRuntime, type Runtime } from "../runtime.ts";
import { closing } from "./opening.ts";
import { STOPPING, stopSignal } from "./signals.ts";

function announce({ settings, log, platform: { node } }: Runtime): void {
  const media = servedMedia(settings, false);
  if (!settings.enabled) log.info({ node }, "started; MEMQL_OUTBOUND_ENABLED is false, so this node delivers nothing");
  else if (media.length === 0) log.warn({ node }, "started; no allowlist is set, so this node delivers nothing");
  else if (settings.startupDelayMs === 0) log.info({ node, media }, "started; delivering");
  else {
    const delay = `${settings.startupDelayMs / 1000} s (MEMQL_OUTBOUND_STARTUP_DELAY_SECONDS)`;
    log.info({ node, media }, `started; the first delivery is in ${delay}`);
  }
}

async function serveHttp(runtime: Runtime): Promise<{ close(): Promise<void> } | undefined> {
  if (runtime.settings.http === "off") return undefined;
  const server = await (await import("../operator/http/server.ts")).startServer(runtime);
  runtime.log.info({ url: server.url }, `serving HTTP; the console is at ${server.url}/console`);
  return server;
}

export async function serve(): Promise<void> {
  const stop = stopSignal();
  const runtime = await openRuntime();
  await closing(runtime, async ({ settings, log }) => {
    // First, so that a node whose port is taken ends before it has claimed a row.
    const server = await serveHttp(runtime);
    try {
      await runtime.start(settings.startupDelayMs);
      announce(runtime);
      log.info({ signal: await stop }, STOPPING);
    } finally {
      await Promise.all([server?.close(), runtime.stop()]);
    }
  });
  runtime.log.info("stopped");
}
