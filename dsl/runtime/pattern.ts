import { createRequire } from "node:module";

/** RE2 matches in linear time, so no text can make a pattern hang. Throws when the pattern is not valid RE2. */
export function compilePattern(pattern: string): (text: string) => boolean {
  const { RE2JS } = createRequire(import.meta.url)("re2js") as typeof import("re2js");
  const compiled = RE2JS.compile(pattern);
  return (text) => compiled.test(text);
}
