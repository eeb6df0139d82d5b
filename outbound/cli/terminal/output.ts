/** All that a command writes goes through here, so that no receiver's or caller's text can drive the terminal. */
import { styleText } from "node:util";

const ACTIVE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

export type Style = Parameters<typeof styleText>[0];

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Keeps line breaks and tabs, and spells every other control character as JSON would: `\u001b`. */
function inert(text: string): string {
  return text.replace(ACTIVE, (character) =>
    character === "\n" || character === "\t" ? character : escaped(character),
  );
}

/** For a cell or a field, where a line break could pass for another row. */
export function inertLine(text: string): string {
  return text.replace(ACTIVE, escaped);
}

export function styled(style: Style, text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

/** For text whose parts are inert already. It settles once the reader has taken it. */
export function write(text: string): Promise<void> {
  return new Promise((resolve) => process.stdout.write(text, () => resolve()));
}

export function print(text: string): Promise<void> {
  return write(`${inert(text)}\n`);
}

/** On stderr. */
export function note(text: string): void {
  process.stderr.write(`${inert(text)}\n`);
}

/** Indented for a person, and one line for a program. */
function jsonText(value: unknown): string {
  return inert(JSON.stringify(value, null, process.stdout.isTTY ? 2 : 0));
}

export function printJson(value: unknown): Promise<void> {
  return write(`${jsonText(value)}\n`);
}

/** One JSON list, written a page at a time. */
export async function printJsonPages(pages: AsyncIterable<unknown[]> | unknown[][]): Promise<void> {
  let opened = false;
  for await (const page of pages) {
    if (page.length === 0) continue;
    await write((opened ? "," : "[") + jsonText(page).slice(1, -1).trimEnd());
    opened = true;
  }
  await write(opened ? `${process.stdout.isTTY ? "\n" : ""}]\n` : "[]\n");
}

/** `1 row`, `2,000 rows`. */
export function counted(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Somebody else's text under a title, indented so that none of its lines can pass for one of ours. */
export function section(title: string, text: string): string {
  const lines = inert(text.replaceAll("\r\n", "\n")).replaceAll("\n", "\n  ");
  return `${styled("bold", inertLine(title))}\n  ${lines}\n`;
}
