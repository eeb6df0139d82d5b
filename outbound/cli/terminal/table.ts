import Table from "cli-table3";
import { inertLine, type Style, styled } from "./output.ts";

export type Cell = string | number | undefined;

const BORDERS = ["top", "bottom", "left", "right", "mid"].flatMap((side) =>
  ["", "-mid", "-left", "-right"].map((part) => [side + part, ""]),
);

const COLOURS = new Map<Cell, Style>([
  ["sent", "green"],
  ["healthy", "green"],
  ["ok", "green"],
  ["retrying", "yellow"],
  ["failing", "yellow"],
  ["warning", "yellow"],
  ["inDoubt", "magenta"],
  ["failed", "red"],
  ["probing", "red"],
  ["unserved", "red"],
  ["problem", "red"],
]);

function cellText(cell: Cell): string {
  const text = inertLine(String(cell ?? ""));
  const colour = COLOURS.get(cell);
  return colour ? styled(colour, text) : text;
}

/** Columns with no borders and one line a row, so that `grep` and `awk` can read them. */
export function table(head: string[], rows: Cell[][]): string {
  const layout = new Table({
    head: head.map((title) => styled("bold", title.toUpperCase())),
    chars: { ...Object.fromEntries(BORDERS), middle: "  " },
    style: { head: [], border: [], "padding-left": 0, "padding-right": 0 },
  });
  for (const row of rows) layout.push(row.map(cellText));
  return `${layout.toString().replace(/(?<! ) +$/gm, "")}\n`;
}

export function shortened(text: string | undefined, most = 100): string | undefined {
  return text !== undefined && text.length > most ? `${text.slice(0, most - 1).toWellFormed()}…` : text;
}
