import { getKey, isMap, quoted, type Value } from "../values.ts";
import { asText } from "./operands.ts";
import { checkLength, fail, type Run, spend, spendOnText } from "./run.ts";
import { writtenKeys } from "./written-keys.ts";

/** Spreadsheets skip leading spaces, and some take the full-width signs for the plain ones. */
const FORMULA = /^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;

export function checkReader(reader: string): void {
  if (reader === "program" || reader === "spreadsheet") return;
  fail(`toCsv's reader is "program" (text as it is) or "spreadsheet" (no formulas), not ${quoted(reader)}`);
}

export function checkSeparator(separator: string): void {
  if (separator.length === 1 && !'"\r\n'.includes(separator)) return;
  fail(`toCsv's separator is one character, such as ";" or "\\t", not ${quoted(separator)}`);
}

function tableOf(rows: Value[], run: Run): Value[][] {
  if (rows.every((row) => Array.isArray(row))) return rows;
  if (!rows.every(isMap)) return fail("toCsv needs rows that are all maps (with a header line) or all lists (without)");
  const columns = new Set<string>();
  for (const row of rows) for (const key of writtenKeys(row)) columns.add(key);
  spend(run, columns.size * rows.length);
  const header = [...columns];
  return [header, ...rows.map((row) => header.map((key) => getKey(row, key)))];
}

/** RFC 4180: every line ends with CR LF, and a cell is quoted only when it has to be. */
export function toCsv(rows: Value[], reader: string, separator: string, run: Run): string {
  checkReader(reader);
  checkSeparator(separator);
  const forSpreadsheet = reader === "spreadsheet";
  const special = forSpreadsheet ? /["\r\n,;\t]/ : /["\r\n]/;
  let length = 0;
  const cell = (value: Value): string => {
    let text = asText(value, "a cell of toCsv");
    if (forSpreadsheet && typeof value === "string" && FORMULA.test(text)) text = `'${text}`;
    if (special.test(text) || text.includes(separator)) {
      spend(run, text.length >> 2);
      text = `"${text.replaceAll('"', '""')}"`;
    }
    length += text.length + 1;
    checkLength(length);
    return text;
  };
  const lines = tableOf(rows, run).map((row) => {
    spend(run, row.length + 1);
    // A reader would skip an empty line, and lose the row.
    return `${row.map(cell).join(separator) || '""'}\r\n`;
  });
  spendOnText(run, length);
  return lines.join("");
}
