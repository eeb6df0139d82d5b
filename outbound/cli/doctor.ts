/** Looks at the settings, the packs, the database, the mail login and the credentials. It sends and changes nothing. */
import { messageOf, PackError, type Program } from "../../dsl/index.ts";
import type { Connection } from "../channels/channel.ts";
import { checkCredentials } from "../channels/credential-check.ts";
import { createLog } from "../log.ts";
import type { Overview } from "../operator/operations.ts";
import { servedMedia } from "../policy/media.ts";
import { channelsOf, loadPacks } from "../program.ts";
import { settingsFor } from "../runtime.ts";
import type { Settings } from "../settings.ts";
import { verifyMail } from "../transports/mail/index.ts";
import { packNames, packsText } from "./check.ts";
import { FAILED, MISUSED } from "./failure.ts";
import { closing, databaseName, noOutbox, openExisting } from "./opening.ts";
import type { JsonOption } from "./options.ts";
import { whatIsStuck } from "./stuck.ts";
import { counted, printJson, write } from "./terminal/output.ts";
import { table } from "./terminal/table.ts";

type Area = "settings" | "packs" | "database" | "mail" | "credentials" | "nodes" | "rows";
type Level = "ok" | "warning" | "problem";

class Findings {
  readonly all: { area: Area; level: Level; message: string }[] = [];

  add(area: Area, level: Level, ...messages: string[]): void {
    for (const message of messages) this.all.push({ area, level, message });
  }

  /** What `work` throws is a problem, and the other checks go on. */
  async trying<Result>(area: Area, work: () => Result | Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      const located = error instanceof PackError ? error.diagnostics : undefined;
      const lines = located?.map(({ file, line, column, message }) => `${file}:${line}:${column}: ${message}`);
      this.add(area, "problem", ...(lines ?? messageOf(error).split("\n")));
      return undefined;
    }
  }
}

function examineSettings(found: Findings, settings: Settings): void {
  const media = servedMedia(settings, false);
  const warn = (...messages: string[]): void => found.add("settings", "warning", ...messages);
  if (!settings.enabled) warn("MEMQL_OUTBOUND_ENABLED is false, so a node here delivers nothing");
  else if (media.length === 0) warn("no allowlist is set, so a node here delivers nothing");
  else found.add("settings", "ok", `a node here delivers ${media.join(", ")}`);
  if (settings.http !== "off" && !settings.adminToken)
    warn("MEMQL_ADMIN_TOKEN is not set, so the console admits nobody");
  warn(...settings.warnings);
}

function examineRows(found: Findings, overview: Overview): void {
  const { nodes, counts, destinations } = overview;
  if (nodes.length === 0) found.add("nodes", "warning", 'no node is live; run "memql-outbound serve"');
  for (const { name, media, credentials } of nodes) {
    found.add("nodes", "ok", `${name} delivers ${media.join(", ") || "nothing"}`);
    const missing = Object.keys(credentials).filter((credential) => !credentials[credential]);
    if (missing.length > 0 && media.length > 0) found.add("nodes", "warning", `${name} lacks ${missing.join(", ")}`);
  }
  const stuck = whatIsStuck(overview);
  if (stuck.length === 0) found.add("rows", "ok", "nothing is stuck");
  found.add("rows", "problem", ...stuck);
  for (const { destination, state, waiting, lastError } of destinations) {
    if (state === "healthy" || state === "unserved") continue;
    const text = `${destination} is ${state}, with ${counted(waiting, "row")} waiting`;
    found.add("rows", "warning", lastError ? `${text}: ${lastError}` : text);
  }
  if (counts.failed > 0) {
    found.add("rows", "warning", `${counted(counts.failed, "row")} failed: see "memql-outbound list --status failed"`);
  }
}

async function examineDatabase(found: Findings, settings: Settings, program?: Program): Promise<Connection[]> {
  const runtime = await openExisting(settings, createLog("silent"), program?.declarations ?? []);
  if (!runtime) {
    found.add("database", "warning", noOutbox(settings.database).message);
    return [];
  }
  return await closing(runtime, async ({ operations }) => {
    found.add("database", "ok", `${databaseName(settings.database)} answers`);
    examineRows(found, await operations.status());
    return await operations.connections();
  });
}

async function examineMail(found: Findings, settings: Settings): Promise<void> {
  if (!settings.mail) return;
  const { transport } = settings.mail;
  const problem = await verifyMail(settings);
  if (problem !== undefined) found.add("mail", "problem", problem);
  else if (transport === "log") found.add("mail", "warning", "MEMQL_EMAIL_TRANSPORT is log, so no email leaves");
  else found.add("mail", "ok", `the ${transport} login works`);
}

async function examine(found: Findings, settings: Settings): Promise<void> {
  examineSettings(found, settings);
  const program = await found.trying("packs", () => loadPacks(settings.packs));
  if (program) found.add("packs", "ok", packsText(packNames(program)));
  const connections = (await found.trying("database", () => examineDatabase(found, settings, program))) ?? [];
  await found.trying("mail", () => examineMail(found, settings));
  const channels = program ? [...channelsOf(program).values()] : [];
  for (const { name, namedBy, problem } of await checkCredentials(settings, channels, connections)) {
    found.add("credentials", problem ? "problem" : "ok", `${namedBy}: ${problem ?? `${name} is set`}`);
  }
}

export async function doctor({ json }: JsonOption): Promise<void> {
  const found = new Findings();
  const settings = await found.trying("settings", () => settingsFor({}));
  if (settings) await examine(found, settings);
  const ok = found.all.every(({ level }) => level !== "problem");
  if (!ok) process.exitCode = settings ? FAILED : MISUSED;
  const rows = found.all.map(({ area, level, message }) => [level, area, message]);
  await (json ? printJson({ ok, findings: found.all }) : write(table([], rows)));
}
