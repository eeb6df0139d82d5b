export const LIMITS = {
  /** Bytes in one `.memql` file. */
  sourceSize: 5_000_000,
  /** Characters in one declaration. The parser's memory follows the largest declaration, not the file. */
  declarationSize: 100_000,
  /** Brackets inside brackets, in source text and in a value. */
  nesting: 64,
  /** Operators and methods applied to each other's results, and `else if` after `else if`. */
  treeDepth: 500,
  /** Logic that calls logic that calls logic. */
  callDepth: 64,
  steps: 20_000_000,
  rowsPerRun: 100_000,
  /** UTF-16 units in one string, and in all the strings of one list or map together. */
  stringLength: 50_000_000,
  /** Items and entries in one value, at every depth together. */
  valueItems: 5_000_000,
  /** Characters in a text that `@pattern` is tried on. */
  patternText: 5_000_000,
  chainDepth: 16,
} as const;

/** `20000000` is `20,000,000`. Intl would add its own start-up time to every process. */
export function grouped(limit: number): string {
  return String(limit).replace(/\B(?=(\d{3})+$)/g, ",");
}
