/** What calls and their automations would write, with the policy's verdict on each outbound row. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ValueMap } from "../../../dsl/index.ts";
import type { Request } from "../../../engine/caller.ts";
import { type DryRun, dryRun } from "../../../engine/dry-run.ts";
import { openStore } from "../../../engine/open-store.ts";
import { rehearsing } from "../../../engine/rehearsal.ts";
import type { Connection } from "../../channels/channel.ts";
import { sizeRefusal } from "../../policy/size.ts";
import { policyVerdict } from "../../policy/verdict.ts";
import { loadPacks } from "../../program.ts";
import { bytesOf } from "../../rows/hooks.ts";
import { REQUEST_CONCEPT } from "../../rows/platform.ts";
import { createRuntime, logFor, type Runtime, settingsFor } from "../../runtime.ts";
import type { Medium } from "../../states.ts";
import { isMissingFile } from "../opening.ts";

type Outbound = { medium: Medium } & Partial<
  Record<"target" | "channel" | "connection" | "idempotencyKey", string | null>
>;

function refusalOf({ settings, platform }: Runtime, connections: Connection[], row: Outbound): string | undefined {
  const tooLarge = sizeRefusal(settings, bytesOf(row));
  if (!row.channel)
    return policyVerdict(settings, row.medium, { kind: "direct", target: row.target ?? "" }) ?? tooLarge;
  const channel = platform.channels.get(row.channel);
  if (!channel) return `these packs have no channel ${row.channel}, so the row would wait for a node that has it`;
  const connection = connections.find(({ code }) => code === row.connection);
  if (row.connection && !connection) return `there is no connection with the code ${row.connection}; save it first`;
  const idempotencyKey = row.idempotencyKey ?? "";
  return policyVerdict(settings, row.medium, { kind: "channel", channel, connection, idempotencyKey }) ?? tooLarge;
}

async function judged(runtime: Runtime, name: string, each: unknown[]): Promise<DryRun> {
  const { engine } = runtime.platform;
  engine.callables.get(name);
  const requests = each.map((args): Request => ({ name, args }));
  const outcome = await dryRun(engine, runtime.caller, requests);
  const connections = await runtime.operations.connections();
  const verdictOn = (row: ValueMap): { allowed: boolean; reason?: string } => {
    const reason = refusalOf(runtime, connections, row as Outbound);
    return { allowed: reason === undefined, reason };
  };
  const writes = outcome.writes.map(({ by, action, concept, row }) => {
    return { by, action, concept, row, policy: concept === REQUEST_CONCEPT ? verdictOn(row) : undefined };
  });
  return { ...outcome, writes };
}

/** Leaves nothing behind: no row, no table or subscription of a draft pack, and no database file. */
export async function rehearse(name: string, each: unknown[]): Promise<DryRun> {
  const settings = settingsFor({});
  const log = logFor(settings);
  const program = loadPacks(settings.packs);
  const scratch = isMissingFile(settings.database) ? mkdtempSync(join(tmpdir(), "memql-dry-run-")) : undefined;
  const store = await openStore(scratch ? join(scratch, "empty.db") : settings.database, log);
  try {
    return await rehearsing(store, async (stage) =>
      judged(await createRuntime(settings, log, program, stage), name, each),
    );
  } finally {
    await store.close();
    if (scratch) rmSync(scratch, { recursive: true });
  }
}
