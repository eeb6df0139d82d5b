import { randomBytes, randomInt } from "node:crypto";
import { addressCredentialName } from "../channels/route.ts";
import type { Queue } from "../rows/queues.ts";
import type { Courier } from "../transports/message.ts";
import type { Exchange, Ledger, Result, Supply, Want } from "../worker/ledger.ts";
import type { Client } from "./client.ts";
import { type ExchangeAnswer, MOST, type Pin, type PollAnswer, packResult, unpackSupply } from "./protocol.ts";

/** Keeps a request under the megabyte that common proxies take. */
const REPORT_BYTES = 500_000;

/** At least one batch, which may be empty. */
function batchesOf(results: Result[]): Result[][] {
  let batch: Result[] = [];
  let bytes = 0;
  const batches = [batch];
  for (const result of results) {
    const size = Buffer.byteLength(JSON.stringify(result));
    if (batch.length === MOST.results || (batch.length > 0 && bytes + size > REPORT_BYTES)) {
      batch = [];
      bytes = 0;
      batches.push(batch);
    }
    batch.push(result);
    bytes += size;
  }
  return batches;
}

/** An answer has room for only so much, so no queue may always be last. */
function chooseWants(wants: Want[]): Want[] {
  const first = randomInt(wants.length || 1);
  return [...wants.slice(first), ...wants.slice(0, first)].slice(0, MOST.wants);
}

/** The ledger of an agent, kept by a node at the other end of the HTTP API. */
export class HttpLedger implements Ledger {
  readonly #client: Client;
  readonly #courier: Courier;
  #seen: string | undefined;
  #queues: [queue: string, dueAt: number][] = [];
  /** An exchange that may have claimed rows which the worker never got. */
  #unanswered: string | undefined;

  constructor(client: Client, courier: Courier) {
    this.#client = client;
    this.#courier = courier;
  }

  serves(queue: Queue): boolean {
    return this.#courier.media.includes(queue.medium);
  }

  /** Waits for the queues to change, or for the node to end the wait. `scan` then has the news. */
  async poll(signal: AbortSignal): Promise<void> {
    const { queues, seen } = await this.#client.post<PollAnswer>("poll", { seen: this.#seen }, signal);
    const now = performance.now();
    this.#queues = queues.map(([queue, dueInMs]) => [queue, now + dueInMs]);
    this.#seen = seen;
  }

  async scan(): Promise<[string, number][]> {
    const now = performance.now();
    return this.#queues.map(([queue, dueAt]) => [queue, dueAt - now]);
  }

  /** Without this, rows in a lost answer would wait out their lease, and be in doubt though nothing was sent. */
  async returnUnanswered(signal?: AbortSignal): Promise<void> {
    if (this.#unanswered === undefined) return;
    await this.#client.post("return", { id: this.#unanswered }, signal);
    this.#unanswered = undefined;
  }

  async exchange(results: Result[], wants: Want[]): Promise<Exchange> {
    await this.returnUnanswered();
    const batches = batchesOf(results);
    const chosen = chooseWants(wants);
    const postponed: number[] = [];
    let supplies: Supply[] = [];
    let offset = 0;
    for (const batch of batches) {
      const answer = await this.#ask(batch, batch === batches.at(-1) ? chosen : []);
      postponed.push(...answer.postponed.map((index) => offset + index));
      offset += batch.length;
      supplies = answer.supplies;
    }
    const met = new Map(chosen.map((want, index) => [want, supplies[index]]));
    return {
      supplies: wants.map((want) => met.get(want) ?? { claims: [], dueInMs: 0, limits: want.limits, closed: false }),
      postponed,
    };
  }

  async #ask(results: Result[], wants: Want[]): Promise<Exchange> {
    const id = randomBytes(16).toString("hex");
    if (wants.length > 0) this.#unanswered = id;
    const answer = await this.#client.post<ExchangeAnswer>("exchange", { id, results: results.map(packResult), wants });
    const exchange = { supplies: answer.supplies.map(unpackSupply), postponed: [...answer.postponed] };
    const pins = this.#pinsFor(exchange.supplies);
    if (pins.length > 0) await this.#client.post("pin", { pins });
    this.#unanswered = undefined;
    return exchange;
  }

  /** A status query must go where the attempt went, even if this process is dead by then. */
  #pinsFor(supplies: Supply[]): Pin[] {
    return supplies
      .flatMap(({ claims }) => claims)
      .flatMap(({ ticket, askAbout, message: { atMostOnce, addressing } }) => {
        if (!atMostOnce || askAbout !== undefined || addressCredentialName(addressing) === undefined) return [];
        const addressHash = this.#courier.addressHash(addressing);
        return addressHash === undefined ? [] : [{ ticket, addressHash }];
      });
  }
}
