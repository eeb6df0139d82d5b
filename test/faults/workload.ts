/** What the application stages while the faults go on, and what it has been told is safe. */
import { setTimeout as pause } from "node:timers/promises";
import { MemqlError, type Outbox } from "../../outbound/index.ts";
import { webhook } from "../support/outbox.ts";

/** Each run of an automation inserts an effect with a fresh id, so one that ran twice shows. */
export const packFor = (url: string) => `
channel filings {
  medium: "webhook"
  address: "${url}"
  path: "/filings"
  statusPath: "/filings/{idempotencyKey}"
  statusSent: { "state": ["taken"] }
}

concept order { total int! }
concept effect { cause string! }

mutation order placeOrder {
  args { id string! }
  insert {
    id: args.id
    total: 1
  }
}

mutation effect noteEffect {
  args { cause string! }
  insert { args.cause }
}

@trigger(event="node.created", concept="v1:app:order")
automation onOrder {
  args { id string! }
  mutation noteEffect(cause: "placed " + args.id)
  mutation stageOutboundRequest(requestId: args.id, medium: "webhook", target: "${url}/orders", body: "{}", requestedBy: "order")
}

@trigger(event="node.updated", concept="v1:platform:outboundRequest")
@filter(row => row.status == "sent" && row.requestedBy == "order")
automation onSent {
  args { id string! }
  mutation noteEffect(cause: "sent " + args.id)
}
`;

export interface Staged {
  /** Ids of direct rows and of orders, and idempotency keys. */
  acknowledged: string[];
  rolledBack: string[];
  orders: string[];
  /** The names of each order key's rows, in staging order. */
  sequences: Map<string, string[]>;
}

interface Item {
  name: string;
  call: string;
  args: Record<string, unknown>;
  orderKey?: string;
}

class RolledBack extends Error {}

export class Workload {
  readonly staged: Staged = { acknowledged: [], rolledBack: [], orders: [], sequences: new Map() };
  #count = 0;

  constructor(
    readonly outbox: Outbox,
    readonly url: string,
    readonly random: () => number,
  ) {}

  /** Half are plain direct rows, a fifth at most once, a tenth orders, and a fifth have an order key. */
  #item(): Item {
    const name = `r${this.#count++}`;
    const dice = this.random();
    if (dice < 0.1) return { name, call: "placeOrder", args: { id: name } };
    const once = dice < 0.35;
    const ordered = dice >= 0.3 && dice < 0.5;
    const key = `${once ? "once" : "direct"} ${Math.floor(this.#count / 500)} ${Math.floor(this.random() * 8)}`;
    const orderKey = ordered ? key : undefined;
    const args = once
      ? { channel: "filings", idempotencyKey: name, body: "{}", orderKey }
      : webhook(name, `${this.url}/direct`, { orderKey });
    return { name, call: once ? "enqueueOutbound" : "stageOutboundRequest", args, orderKey };
  }

  /** Stages so many rows, and rolls back one more transaction. */
  async stage(rows: number) {
    const items = Array.from({ length: rows }, () => this.#item());
    for (const call of new Set(items.map((item) => item.call))) {
      const each = items.filter((item) => item.call === call).map(({ args }) => args);
      await persistently(() => this.outbox.callMany(call, each));
    }
    const { acknowledged, orders, sequences } = this.staged;
    for (const { name, call, orderKey } of items) {
      acknowledged.push(name);
      if (call === "placeOrder") orders.push(name);
      if (orderKey) sequences.set(orderKey, [...(sequences.get(orderKey) ?? []), name]);
    }
    await this.#rollBack();
  }

  async #rollBack() {
    const items = [this.#item(), this.#item(), this.#item()];
    this.staged.rolledBack.push(...items.map(({ name }) => name));
    const work = async (tx) => {
      for (const { call, args } of items) await tx.call(call, args);
      // Time for a node to see the rows, if it could.
      await pause(2);
      throw new RolledBack();
    };
    await persistently(() =>
      this.outbox.transaction(work).catch((error) => error instanceof RolledBack || Promise.reject(error)),
    );
  }
}

/** As an application should: after an outage or a commit of unknown fate, the same call again. */
export async function persistently<Result>(call: () => Promise<Result>): Promise<Result> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof MemqlError && (error.retryable || error.code === "commitUnknown"))) throw error;
    }
    await pause(50);
  }
}
