import type { Card, LogEntry } from "../operator/operations.ts";
import { operating } from "./opening.ts";
import type { JsonOption } from "./options.ts";
import { inertLine, printJson, section, write } from "./terminal/output.ts";
import { type Cell, table } from "./terminal/table.ts";

const LOG_HEAD = ["#", "kind", "started", "ms", "node", "answer", "outcome", "detail"];

function logCells(entry: LogEntry): Cell[] {
  const { number, kind, startedAt, durationMs, node, responseStatus, outcome, detail, excerpt } = entry;
  return [number, kind, startedAt, durationMs, node, responseStatus, outcome, detail ?? excerpt];
}

function describe({ body, htmlBody, responseBody, attachments = [], attemptLog, ...fields }: Card): string {
  const files = attachments.map(({ name, contentType, bytes }) => [
    "attachment",
    `${name} (${contentType}, ${bytes} bytes)`,
  ]);
  const facts = [...Object.entries(fields).filter(([, value]) => value !== undefined), ...files];
  const texts = Object.entries({ body, "HTML body": htmlBody, answer: responseBody });
  return [
    facts.map(([name, value]) => `${String(name).padEnd(16)}${inertLine(String(value))}\n`).join(""),
    attemptLog.length > 0 ? table(LOG_HEAD, attemptLog.map(logCells)) : "No attempt yet.\n",
    ...texts.flatMap(([title, text]) => (text ? section(title.toUpperCase(), text) : [])),
  ].join("\n");
}

export async function show(id: string, { json }: JsonOption): Promise<void> {
  const card = await operating(({ operations }) => operations.show(id));
  await (json ? printJson(card) : write(describe(card)));
}
