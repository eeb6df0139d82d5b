import { closest, distance } from "fastest-levenshtein";

const LONGEST_NAME = 200;

/** `nearest("staus", ["id", "status"])` is `"status"`; a name like no other has none. */
export function nearest(name: string, known: Iterable<string>): string | undefined {
  const spellings = new Map(Array.from(known, (candidate) => [candidate.toLowerCase(), candidate]));
  if (spellings.size === 0 || name.length > LONGEST_NAME) return undefined;
  const wanted = name.toLowerCase();
  const best = closest(wanted, [...spellings.keys()]);
  return distance(wanted, best) <= Math.max(2, Math.floor(name.length / 3)) ? spellings.get(best) : undefined;
}

/** The end of an "unknown name" message: `; did you mean status?`, or nothing. */
export function suggest(name: string, known: Iterable<string>): string {
  const best = nearest(name, known);
  return best === undefined ? "" : `; did you mean ${best}?`;
}
