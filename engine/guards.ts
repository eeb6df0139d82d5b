/** The guard ledger: at most one holder for a key, until its lease runs out by the database's clock. */
import { change, type Op, send } from "./op.ts";
import type { Transaction } from "./transaction.ts";

const INSERT = "INSERT INTO memql_guards (key, holder, expires_at) VALUES (?, ?, ?)";

export function* claimGuard(tx: Transaction, key: string, holder: string, leaseMs: number): Op<boolean> {
  const { changes } = yield* change(
    `${INSERT}
     ON CONFLICT (key) DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
     WHERE memql_guards.expires_at <= ?`,
    [key, holder, Math.ceil(tx.now + leaseMs), tx.now],
  );
  return changes === 1;
}

/** For a key that has never been used, so that there is no answer to wait for. */
export function takeFreshGuard(tx: Transaction, key: string, holder: string, leaseMs: number): Op<void> {
  return send(INSERT, [key, holder, Math.ceil(tx.now + leaseMs)]);
}

/** SQL for when the lease on the key in `column` ends; 0 if there is none. */
export function leaseEnd(column: string): string {
  return `coalesce((SELECT expires_at FROM memql_guards WHERE key = ${column}), 0)`;
}

export function pruneGuards(tx: Transaction): Op<void> {
  return send(
    `DELETE FROM memql_guards WHERE key IN (SELECT key FROM memql_guards WHERE expires_at < ? ${tx.dialect.skipLocked})`,
    [tx.now],
  );
}
