import type { Engine } from "../engine.ts";
import { claimGuard } from "../guards.ts";

/** A tick that a stalled node reaches later than this is skipped, since the ledger may have forgotten it by then. */
const LATEST_MS = 10 * 60_000;
const TICK_LEASE_MS = 2 * LATEST_MS;

/** A step for a Loop. Every node tries each tick, by the database's clock, and the guard ledger lets one through. */
export async function scheduleStep(engine: Engine, holder: string): Promise<(() => Promise<number>) | undefined> {
  const scheduled = [...engine.events.automations].flatMap(([key, { declaration }]) =>
    declaration.trigger.kind === "schedule" ? [{ key, ...declaration.trigger }] : [],
  );
  if (scheduled.length === 0) return undefined;
  const { Cron } = await import("croner");
  const schedules = scheduled.map(({ key, cron, timezone }) => {
    const pattern = new Cron(cron, { timezone });
    return { key, after: (time: number): number => pattern.nextRun(new Date(time))?.getTime() ?? Infinity };
  });
  let firedUntil = await engine.now();

  return async () => {
    const now = await engine.now();
    const from = Math.max(firedUntil, now - LATEST_MS);
    if (schedules.some(({ after }) => after(from) <= now)) {
      await engine.write(function* (tx) {
        for (const { key, after } of schedules) {
          for (let tick = after(Math.max(from, tx.now - LATEST_MS)); tick <= now; tick = after(tick)) {
            if (yield* claimGuard(tx, `tick ${tick} ${key}`, holder, TICK_LEASE_MS))
              yield* engine.events.emitTick(tx, key);
          }
        }
      });
    }
    firedUntil = Math.max(firedUntil, now);
    // Timers drift against the database's clock, so a long wait is taken in parts.
    return Math.min(60_000, ...schedules.map(({ after }) => after(firedUntil) - now));
  };
}
