import type { Offset } from "./ast.ts";
import type { SourceFile } from "./program.ts";

export interface Position {
  line: number;
  column: number;
  sourceLine: string;
}

/** Indexes the text's lines once, and then finds any offset's position without reading the text again. */
export function positionsIn(text: string): (at: Offset) => Position {
  const starts = [0, ...Array.from(text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
  return (at) => {
    let low = 0;
    let high = starts.length - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((starts[middle] ?? 0) <= at) low = middle;
      else high = middle - 1;
    }
    const start = starts[low] ?? 0;
    return { line: low + 1, column: at - start + 1, sourceLine: text.slice(start, starts[low + 1]).trimEnd() };
  };
}

/** `packs/shop/orders.memql:12:5` */
export function locate(source: SourceFile, at: Offset): string {
  const { line, column } = positionsIn(source.text.slice(0, at))(at);
  return `${source.path}:${line}:${column}`;
}
