import { closest, distance } from "fastest-levenshtein";

const LONGEST_NAME = 200;

/** `nearest("staus", ["id", "status"])` is `"status"`; a name like no other has none. */
export function nearest(name: string, known: Iterable<string>): string | undefined {
  const spellings = new Map(Array.from(known, (candidate) => [candidate.toLowerCase(), candidate]));
  if (spellings.size === 0 || name.length > LONGEST_NAME) return undefined;
  const wanted = name.toLowerCase();
  const best = closest(wanted, [...spellings.keys()]);
  const tolerance = Math.min(name.length - 1, Math.max(2, Math.floor(name.length / 3)));
  if (distance(wanted, best) <= tolerance) return spellings.get(best);
  const completions = [...spellings.keys()].filter((candidate) => name.length > 2 && candidate.startsWith(wanted));
  return completions.length === 0 ? undefined : spellings.get(closest(wanted, completions));
}

/** The end of an "unknown name" message: `; did you mean status?`, or nothing. */
export function suggest(name: string, known: Iterable<string>): string {
  const best = nearest(name, known);
  return best === undefined ? "" : `; did you mean ${best}?`;
}
