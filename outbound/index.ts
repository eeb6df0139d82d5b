import { MemqlError, type Value } from "../dsl/index.ts";
import { after, type Participant, type Request } from "../engine/caller.ts";
import type { Calling, Outbox } from "./outbox.ts";
import { type OpenOptions, openRuntime } from "./runtime.ts";

export { type ErrorCode, MemqlError } from "../dsl/index.ts";
export { BatchError } from "../engine/caller.ts";
export type { Connection } from "./channels/channel.ts";
export type * from "./operator/operations.ts";
export type * from "./outbox.ts";
export type { ErrorClass, Medium, Resolution, Status } from "./states.ts";
export type { OpenOptions };

type Method = (name: string, args: never, cursor?: string) => unknown;

function requestsOf(name: string, each: unknown): Request[] {
  if (Array.isArray(each)) return Array.from(each, (args) => ({ name, args }));
  throw new MemqlError("invalidArgument", "callMany takes a name and an array with the arguments of each call");
}

/** With SQLite's borrowed handle the calls stay synchronous; everywhere else even a wrong argument is a rejection. */
function calling(participant: Participant, synchronous: boolean): Calling {
  const methods: Record<keyof Calling, Method> = {
    call: (name, args) => after(participant.page(name, args), ({ result }): Value => result),
    callMany: (name, each) => participant.many(requestsOf(name, each)),
    page: (name, args, cursor) => participant.page(name, args, cursor),
  };
  const rejecting =
    (method: Method): Method =>
    async (name, args, cursor) =>
      await method(name, args, cursor);
  const { call, callMany, page } = methods;
  return (
    synchronous ? methods : { call: rejecting(call), callMany: rejecting(callMany), page: rejecting(page) }
  ) as Calling;
}

/** Checks the packs, opens the database and brings its tables up to date. Nothing is sent before `start` or `drain`. */
export async function open(options: OpenOptions = {}): Promise<Outbox> {
  const runtime = await openRuntime(options);
  const { caller, operations, platform } = runtime;
  const own: Participant = {
    page: (name, args, cursor) => caller.call(name, args, cursor),
    many: (all) => caller.many(all),
  };
  const within = (handle: unknown): Calling =>
    calling(caller.within(handle), platform.engine.store.dialect.name === "sqlite");
  return {
    ...calling(own, false),
    transaction: (work) => caller.transaction(async (participant) => await work(calling(participant, false))),
    within: within as Outbox["within"],
    start: () => runtime.start(),
    drain: () => runtime.drain(),
    close: () => runtime.close(),
    operations,
  };
}
