export type ErrorCode =
  /** The packs do not pass the checker. */
  | "invalidPack"
  | "invalidSetting"
  | "invalidArgument"
  | "unknownName"
  | "notFound"
  /** A unique key is taken, or a row is not in the state that the call needs. */
  | "conflict"
  | "forbidden"
  /** Pack code called `error(…)`, or an expression could not be evaluated. */
  | "runFailed"
  | "limitExceeded"
  /** The stored data and this program disagree: a newer format, or a schema change that would lose data. */
  | "incompatibleSchema"
  /** A handle or a transaction was used in a way that cannot work. */
  | "misuse"
  /** The database is unreachable or locked, or it chose this transaction as a deadlock's victim. */
  | "databaseUnavailable"
  | "databaseFailed"
  /** The connection broke during the commit, so the call may or may not have taken effect. */
  | "commitUnknown";

/** Every error that the package raises on purpose. `code` is stable; the message names the cause and the fix. */
export class MemqlError extends Error {
  override readonly name: string = "MemqlError";
  readonly code: ErrorCode;
  /** Nothing was written, and the same call may succeed if it is made again. */
  readonly retryable: boolean;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.retryable = code === "databaseUnavailable";
  }
}

export function messageOf(error: unknown): string {
  // A host with several addresses fails with an error for each, and no message of its own.
  if (error instanceof AggregateError && error.message === "") return error.errors.map(messageOf).join(", ");
  return error instanceof Error ? error.message : String(error);
}
