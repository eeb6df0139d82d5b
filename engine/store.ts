import { MemqlError } from "../dsl/errors.ts";
import type { Cell, Op, Parameter } from "./op.ts";

/** How long a transaction waits for another one's lock before it gives up. */
export const LOCK_WAIT_MS = 10_000;

/** A `bytes` cell is written as a string and read as a Buffer. */
export type ColumnType = "text" | "integer" | "real" | "boolean" | "bytes";

export interface Column {
  /** Quoted. */
  name: string;
  type: ColumnType;
}

/** All that differs between the stores' SQL. Tables of rows have the key `memql_seq`, which counts up. */
export interface Dialect {
  name: "sqlite" | "postgres";
  types: Record<ColumnType | "seq", string>;
  /** The database's clock, in milliseconds since 1970. */
  now: string;
  /** Both put NULL before every value. */
  directions: Record<"asc" | "desc", string>;
  forUpdate: string;
  skipLocked: string;
  /** Follows a table's name and alias, where a store's planner needs telling. */
  using(index: string): string;
  /** `column` is in the list that `list` makes into one parameter. */
  oneOf(column: string, type: ColumnType): string;
  list(values: Cell[]): Parameter;
  /** A table `alias (value)` of the texts that `list` makes into one parameter. */
  texts(alias: string): string;
  hasTable(name: string): Op<boolean>;
  /** Turns an integer column into a real one. */
  widen(table: string, column: string): Op<void>;
  /** Locks a name until the transaction ends. */
  lock(name: string): Op<void>;
  tryLock(name: string): Op<boolean>;
  /** For the rest of the transaction, a longer wait for a lock is a `LockTimeout`. */
  waitAtMost(ms: number): Op<void>;
  /** Gives each row's new `memql_seq`, or undefined where a unique key was taken. The first column holds distinct ids. */
  insertNew(table: string, columns: Column[], rows: Cell[][]): Op<(number | undefined)[]>;
  insertAll(table: string, columns: Column[], rows: Cell[][]): Op<void>;
  /** Each row ends with its `memql_seq`. */
  updateAll(table: string, columns: Column[], rows: Cell[][]): Op<void>;
}

/** What `insertNew` gives. */
export function seqsOf(rows: Cell[][], inserted: [id: Cell, seq: number][]): (number | undefined)[] {
  const seqs = new Map(inserted);
  return rows.map(([id = null]) => seqs.get(id));
}

/** Runs ops one after another in a transaction that stays open. */
export type Session = <Result>(op: Op<Result>) => Promise<Result>;

export interface Store {
  dialect: Dialect;
  /** Whether two of its write transactions can be under way at once. */
  concurrent: boolean;
  /** One read-only snapshot. */
  read<Result>(op: Op<Result>): Promise<Result>;
  /** One durable transaction. `start` is called again if it has to be replayed. `patient` lifts the time limits. */
  write<Result>(start: () => Op<Result>, options?: { patient: boolean }): Promise<Result>;
  /** A transaction that is open while `work` runs, and is never replayed. */
  session<Result>(work: (session: Session) => Promise<Result>): Promise<Result>;
  /** Runs ops on the application's own connection, and announces them once it commits. SQLite's is synchronous. */
  borrow(handle: unknown): <Result>(op: Op<Result>) => Result | Promise<Result>;
  /** Tells other processes that there is new work. */
  announce(): void;
  /** Calls the listener when another connection may have left new work, until the store is closed. */
  watch(listener: () => void): void;
  close(): Promise<void>;
}

/** The database ended the whole transaction, so no savepoint can contain this error. */
export class TransactionLost extends MemqlError {}

/** A statement gave up waiting for another transaction's lock. */
export class LockTimeout extends MemqlError {}

export interface Log {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

export function closedError(): MemqlError {
  return new MemqlError("misuse", "the outbox is closed; open it again to make calls");
}

export function uniqueViolation(detail: string, cause: unknown): MemqlError {
  return new MemqlError("conflict", `another row already has this unique key (${detail})`, { cause });
}
