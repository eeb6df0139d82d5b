import type { SingleBar } from "cli-progress";

/** Work that ends sooner shows no bar. */
const QUIET_MS = 300;

/** Runs `work` under a progress bar on stderr, if that is a terminal. With no total, it shows the count alone. */
export async function withProgress<Result>(
  label: string,
  total: number | undefined,
  work: (onProgress: (done: number) => void) => Promise<Result>,
): Promise<Result> {
  if (!process.stderr.isTTY) return await work(() => {});
  const format = total === undefined ? `${label}: {value}` : `${label} {bar} {value}/{total}, {eta_formatted} left`;
  const { SingleBar, Presets } = await import("cli-progress");
  const options = { format, clearOnComplete: true, linewrap: true, etaBuffer: 100 };
  const bar: SingleBar = new SingleBar(options, Presets.shades_classic);
  const showAt = performance.now() + QUIET_MS;
  try {
    return await work((done) => {
      if (performance.now() < showAt) return;
      if (!bar.isActive) bar.start(total ?? done, done);
      bar.setTotal(Math.max(total ?? 0, done));
      bar.update(done);
    });
  } finally {
    bar.stop();
  }
}
