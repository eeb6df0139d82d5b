import { setTimeout as delay } from "node:timers/promises";

const FRESH_MS = 1000;
const PATIENCE_MS = 3000;

/**
 * Lets routes that need no token ask the database: one question at a time and one a second, however many callers there are.
 * The answer is `undefined` when the database fails or is slow to give it.
 */
export function probe<Answer>(ask: () => Promise<Answer>): () => Promise<Answer | undefined> {
  let answer: Promise<Answer | undefined>;
  let staleAt = 0;
  return () => {
    if (performance.now() < staleAt) return answer;
    staleAt = Number.POSITIVE_INFINITY;
    const asked = ask()
      .catch(() => undefined)
      .finally(() => {
        staleAt = performance.now() + FRESH_MS;
      });
    answer = Promise.race([asked, delay(PATIENCE_MS, undefined, { ref: false })]);
    return answer;
  };
}
