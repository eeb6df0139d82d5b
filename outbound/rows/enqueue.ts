import { hash } from "node:crypto";
import { compileFieldCheck, MemqlError, suggest, type ValueMap } from "../../dsl/index.ts";
import type { Context } from "../../engine/calls/context.ts";
import type { Op } from "../../engine/op.ts";
import { checkContent } from "./hooks.ts";
import { channelRowId, contentOf, readTaken, type Taken } from "./keys.ts";
import { type Platform, REQUEST_CONCEPT } from "./platform.ts";

const NAME = "enqueueOutbound";

function differenceOf(taken: Taken, values: ValueMap): string | undefined {
  if (taken.requestHash !== values.requestHash) return "body";
  if (taken.connection !== (values.connection ?? null)) return "connection";
  return taken.content === contentOf(values) ? undefined : "subject, htmlBody or attachments";
}

export function createEnqueue({ engine, channels }: Platform): (context: Context, args: ValueMap) => Op<ValueMap> {
  const rows = engine.rows(REQUEST_CONCEPT);
  const checks = new Map(rows.table.concept.fields.map((field) => [field.name, compileFieldCheck(field, NAME)]));

  function valuesOf(args: ValueMap): ValueMap {
    const name = args.channel as string;
    const channel = channels.get(name);
    if (!channel) {
      const shown = JSON.stringify(name.slice(0, 100));
      const fix = suggest(name, channels.keys()) || "; declare it in a pack";
      throw new MemqlError("unknownName", `${NAME}: there is no channel named ${shown}${fix}`);
    }
    const requestHash = hash("sha256", args.body as string);
    const values: ValueMap = { medium: channel.medium, delivery: channel.delivery, requestHash };
    for (const field in args) values[field] = checks.get(field)?.(args[field]);
    checkContent(values);
    values.status = "pending";
    values.attempts = 0;
    return values;
  }

  return function* (context, args) {
    const values = valuesOf(args);
    const id = channelRowId(args.channel as string, args.idempotencyKey as string);
    if (yield* rows.create(context, id, values)) return { id, status: "pending" };
    const taken = yield* readTaken(id);
    if (!taken) throw new MemqlError("databaseUnavailable", `${NAME}: row ${id} was being purged; make the call again`);
    const difference = differenceOf(taken, values);
    if (difference === undefined) return { id, status: taken.status };
    throw new MemqlError(
      "conflict",
      `${NAME}: idempotencyKey ${JSON.stringify(args.idempotencyKey)} of channel ${args.channel} is taken by row ${id}, ` +
        `which has a different ${difference}; a corrected document needs a new key`,
    );
  };
}
