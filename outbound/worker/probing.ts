const FAILURES_BEFORE_PROBING = 50;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30_000;
const TARGETS_KEPT = 100;

/**
 * Tells an outage from rows that fail. After 50 unreachable attempts in a row, a lane sends one row at a time, at
 * pauses that double from 250 ms to 30 s, until one gets an answer.
 */
export class Probing {
  /** How many probes have failed. */
  probes = 0;
  nextProbeAt = 0;
  #failures = 0;
  readonly #targets = new Set<string>();

  get active(): boolean {
    return this.#failures >= FAILURES_BEFORE_PROBING;
  }

  /** What the next probe should steer clear of: one bad path must not keep a whole origin closed. */
  get avoid(): string[] | undefined {
    return this.active && this.#targets.size > 0 ? [...this.#targets] : undefined;
  }

  answered(): void {
    if (this.#failures === 0) return;
    this.#failures = 0;
    this.probes = 0;
    this.#targets.clear();
  }

  unreachable(target: string | undefined, wasProbe: boolean, now: number): void {
    this.#failures++;
    if (wasProbe && this.active) this.probes++;
    this.nextProbeAt = now + Math.min(FIRST_PAUSE_MS * 2 ** this.probes, LONGEST_PAUSE_MS);
    if (target === undefined) return;
    // A probe repeats a target only when there was no other, and then each gets a new chance.
    if (wasProbe && (this.#targets.has(target) || this.#targets.size >= TARGETS_KEPT)) this.#targets.clear();
    if (this.#targets.size < TARGETS_KEPT) this.#targets.add(target);
  }
}
