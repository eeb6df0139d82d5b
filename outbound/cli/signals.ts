export const STOPPING = "stopping; running attempts finish first";

/**
 * Settles on the first SIGTERM or SIGINT. Later ones change nothing: under `npx` one Ctrl-C arrives twice, and dying of
 * the second would leave running attempts in doubt.
 */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    process.on("SIGTERM", resolve);
    process.on("SIGINT", resolve);
  });
}
