/** The library's types. */
import type { Operations } from "./operator/operations.ts";

/** `memql-outbound types` writes a file that fills this in. Until then, any name and any arguments pass. */
// biome-ignore lint/suspicious/noEmptyInterface: generated types merge into it
export interface Calls {}

type Known = keyof Calls extends never ? Record<string, { args: Record<string, unknown>; result: unknown }> : Calls;
export type CallName = keyof Known & string;
export type ArgsOf<Name extends CallName> = Known[Name] extends { args: infer Args } ? Args : never;
export type ResultOf<Name extends CallName> = Known[Name] extends { result: infer Result } ? Result : never;

/** The arguments may be left out when none is required. */
type Arguments<Name extends CallName> =
  Record<never, never> extends ArgsOf<Name> ? [args?: ArgsOf<Name>] : [args: ArgsOf<Name>];

export interface Calling {
  /** Runs a mutation, query or logic. A query gives its first page. */
  call<Name extends CallName>(name: Name, ...args: Arguments<Name>): Promise<ResultOf<Name>>;
  /** Runs it once for each set of arguments, all or nothing. */
  callMany<Name extends CallName>(name: Name, each: readonly ArgsOf<Name>[]): Promise<ResultOf<Name>[]>;
  /** One page of a query, with the cursor of the next if there is one. */
  page<Name extends CallName>(name: Name, args: ArgsOf<Name>, cursor?: string): Promise<Paged<ResultOf<Name>>>;
}

/** The same calls on a better-sqlite3 handle, where they are synchronous. */
export interface SyncCalling {
  call<Name extends CallName>(name: Name, ...args: Arguments<Name>): ResultOf<Name>;
  callMany<Name extends CallName>(name: Name, each: readonly ArgsOf<Name>[]): ResultOf<Name>[];
  page<Name extends CallName>(name: Name, args: ArgsOf<Name>, cursor?: string): Paged<ResultOf<Name>>;
}

export interface Paged<Result> {
  result: Result;
  cursor?: string;
}

/** A better-sqlite3 `Database`. */
export interface SqliteHandle {
  inTransaction: boolean;
  pragma(source: string): unknown;
}

/** A pg `Client`, or a client from `pool.connect()`. */
export interface PostgresClient {
  escapeIdentifier(name: string): string;
}

export interface Outbox extends Calling {
  /** One transaction, committed when `work` resolves. `work` is never run twice. */
  transaction<Result>(work: (tx: Calling) => Result | Promise<Result>): Promise<Result>;
  /** Calls in the application's own transaction, on the same database. */
  within(db: SqliteHandle): SyncCalling;
  within(client: PostgresClient): Calling;
  /** Delivers rows and runs automations and schedules, until `close`. */
  start(): Promise<void>;
  /** Delivers rows and runs automations until nothing is due. */
  drain(): Promise<void>;
  /** Claims nothing more, lets running attempts finish, and closes the database. */
  close(): Promise<void>;
  readonly operations: Operations;
}
