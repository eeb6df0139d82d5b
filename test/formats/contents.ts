import type { Outbox } from "../../outbound/index.ts";

/** Stands in a dump for the receiver's address, which differs in each run. */
export const RECEIVER = "RECEIVER_ORIGIN";

/** All that a database holds, as the library shows it. */
export async function contentsOf({ operations, call }: Outbox) {
  const { items } = await operations.list();
  const { counts, subscriptions } = await operations.status();
  return {
    counts,
    rows: await Promise.all(items.map(({ id }) => operations.show(id))),
    connections: await operations.connections(),
    subscriptions: subscriptions.map(({ automation, waiting }) => ({ automation, waiting })),
    parkedRuns: (await operations.parkedRuns()).items,
    invoices: await call("invoices"),
  };
}
