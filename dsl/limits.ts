export const LIMITS = {
  /** Characters in one `.memql` file. */
  sourceSize: 5_000_000,
  /** Names, literals and signs in one declaration. The parser's memory follows the largest one, not the file. */
  declarationTokens: 25_000,
  /** Brackets inside brackets, in source text and in a value. */
  nesting: 64,
  /** Operators and methods applied to each other's results, and blocks and `else if`s around a chain of calls. */
  treeDepth: 500,
  /** Logic that calls logic that calls logic. */
  callDepth: 64,
  /** Characters in the name of a pack, a declaration or a field. */
  nameLength: 60,
  /** Fields of one concept, or arguments of one callable. */
  fields: 500,
  /** Fields in one `@unique` or one `sort`. */
  keyFields: 16,
  /** Errors in one report. */
  diagnostics: 200,
  steps: 20_000_000,
  rowsPerRun: 100_000,
  /** UTF-16 units in one string, and in all the strings of one list or map together. */
  stringLength: 50_000_000,
  /** Items and entries in one value, at every depth together. */
  valueItems: 5_000_000,
  /** Characters in a `@pattern`. */
  patternLength: 1000,
  /** Characters in a text that `@pattern` is tried on. */
  patternText: 5_000_000,
  chainDepth: 16,
} as const;

/** `20000000` is `20,000,000`. Intl would add its own start-up time to every process. */
export function grouped(limit: number): string {
  return String(limit).replace(/\B(?=(\d{3})+$)/g, ",");
}
