import { expect } from "vitest";
import { diagnosticsOf } from "./support.ts";

/** The text has one mistake, at its ‸. The only error must be there, and must say `fix`. */
export function expectMistake(marked: string, fix: string, others = {}) {
  const lines = marked.slice(0, marked.indexOf("‸")).split("\n");
  expect(diagnosticsOf({ ...others, shop: marked.replace("‸", "") })).toMatchObject([
    {
      file: "shop.memql",
      line: lines.length,
      column: lines.at(-1).length + 1,
      message: expect.stringContaining(fix),
    },
  ]);
}
