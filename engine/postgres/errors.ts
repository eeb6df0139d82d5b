import { MemqlError, messageOf } from "../../dsl/errors.ts";
import { LockTimeout, TransactionLost, uniqueViolation } from "../store.ts";

/** The server rolled the transaction back to let another one through. */
export class Deadlock extends TransactionLost {}

/** The SQLSTATE, for an error that the server sent. */
export function stateOf(error: unknown): string | undefined {
  const source = error instanceof MemqlError ? error.cause : error;
  return source instanceof Error && "severity" in source && "code" in source ? String(source.code) : undefined;
}

export function explain(cause: unknown): MemqlError {
  if (cause instanceof MemqlError) return cause;
  const state = stateOf(cause);
  const reason = messageOf(cause);
  if (state === "40001" || state === "40P01") {
    const message = `PostgreSQL rolled the transaction back (${reason}); nothing was written, so run it again`;
    return new Deadlock("databaseUnavailable", message, { cause });
  }
  if (state === "55P03") {
    const message = "a row is locked by another transaction that has not ended; nothing was written, so try again";
    return new LockTimeout("databaseUnavailable", message, { cause });
  }
  if (state === "23505") return uniqueViolation(reason, cause);
  if (state === "54000") {
    const message = `a value is too long for an indexed field (${reason}); keep such values under 2,000 bytes`;
    return new MemqlError("limitExceeded", message, { cause });
  }
  // No state means that the connection broke. The others: connection, resources, shutdown, standby, idle timeout.
  if (state === undefined || /^(08|53|57|58|25006|25P03)/.test(state)) {
    return new TransactionLost("databaseUnavailable", `PostgreSQL is unavailable (${reason}); try again`, { cause });
  }
  return new MemqlError("databaseFailed", `PostgreSQL refused a statement: ${reason}`, { cause });
}
