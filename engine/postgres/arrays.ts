import type { Cell } from "../op.ts";
import type { ColumnType } from "../store.ts";

const ELEMENT_OIDS: Record<ColumnType, number> = { text: 25, integer: 20, real: 701, boolean: 16, bytes: 17 };
const FIXED_SIZES: Partial<Record<ColumnType, number>> = { integer: 8, real: 8, boolean: 1 };
const HEADER_BYTES = 20;

/**
 * An array in PostgreSQL's binary format, which pg sends as it is. Text arrays would have every quote of a JSON body
 * escaped, and bytes doubled as hex.
 */
export function binaryArray(type: ColumnType, cells: Cell[]): Buffer {
  const fixed = FIXED_SIZES[type];
  let size = HEADER_BYTES + cells.length * 4;
  for (const cell of cells) if (cell !== null) size += fixed ?? Buffer.byteLength(cell as string);

  const buffer = Buffer.allocUnsafe(size);
  let at = 0;
  // One dimension, may hold NULL, the element type, the length, and the first index.
  for (const word of [1, 1, ELEMENT_OIDS[type], cells.length, 1]) at = buffer.writeInt32BE(word, at);
  for (const cell of cells) {
    if (cell === null) {
      at = buffer.writeInt32BE(-1, at);
      continue;
    }
    const start = at + 4;
    if (type === "integer") {
      const value = cell as number;
      buffer.writeInt32BE(Math.floor(value / 2 ** 32), start);
      buffer.writeUInt32BE(value >>> 0, start + 4);
    } else if (type === "real") buffer.writeDoubleBE(cell as number, start);
    else if (type === "boolean") buffer[start] = cell ? 1 : 0;
    const length = fixed ?? buffer.write(cell as string, start);
    buffer.writeInt32BE(length, at);
    at = start + length;
  }
  return buffer;
}
