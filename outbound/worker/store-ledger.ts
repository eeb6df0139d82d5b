import { randomBytes } from "node:crypto";
import { MemqlError, messageOf } from "../../dsl/index.ts";
import type { Op } from "../../engine/op.ts";
import type { Transaction } from "../../engine/transaction.ts";
import { readQueues } from "../rows/due.ts";
import type { Queue } from "../rows/queues.ts";
import { claim } from "./claim.ts";
import { type Claimant, serves } from "./claimant.ts";
import { type Exchange, type Ledger, type Result, type Supply, unstarted, type Want } from "./ledger.ts";
import { type Stamped, stamp } from "./stamp.ts";

const WORTH_TWO_COMMITS = 200;

interface Committed {
  supplies: Supply[];
  postponed: Result[];
}

/** The ledger of a claimant with the database at hand. */
export class StoreLedger implements Ledger {
  readonly #claimant: Claimant;
  readonly #onStamped: (attempts: Stamped[]) => void;
  /** A claim's key is also the right to report on it, so nobody else can guess it. */
  readonly #prefix: string;
  #keys = 0;
  /** Claims of an exchange that failed, which may have been committed. Nobody is sending them, so they go back. */
  #orphans: Result[] = [];

  constructor(
    claimant: Claimant,
    onStamped: (attempts: Stamped[]) => void,
    prefix = randomBytes(12).toString("base64url"),
  ) {
    this.#claimant = claimant;
    this.#prefix = prefix;
    this.#onStamped = onStamped;
  }

  serves(queue: Queue): boolean {
    return serves(this.#claimant, queue);
  }

  scan(): Promise<[string, number][]> {
    return this.#claimant.engine.read(scanQueues);
  }

  async exchange(results: Result[], wants: Want[]): Promise<Exchange> {
    const orphans = this.#orphans.splice(0);
    try {
      const { supplies, postponed } = await this.#commitBoth([...orphans, ...results], wants);
      const again = new Set(postponed);
      this.#orphans.push(...orphans.filter((orphan) => again.has(orphan)));
      return {
        supplies,
        postponed: again.size === 0 ? [] : [...results.keys()].filter((at) => again.has(results[at] as Result)),
      };
    } catch (error) {
      this.#orphans.push(...orphans);
      throw error;
    }
  }

  /** Where the store allows, a large stamp and its claim run side by side, since each mostly waits for the other side. */
  async #commitBoth(results: Result[], wants: Want[]): Promise<Committed> {
    const apart = this.#claimant.engine.store.concurrent && results.length >= WORTH_TWO_COMMITS && wants.length > 0;
    if (!apart) return await this.#commitCarefully(results, wants);
    const [stamps, claims] = await Promise.allSettled([this.#commitCarefully(results, []), this.#commit([], wants)]);
    if (claims.status === "rejected") throw claims.reason;
    if (stamps.status === "fulfilled") return { supplies: claims.value.supplies, postponed: stamps.value.postponed };
    this.#orphan(claims.value.supplies);
    throw stamps.reason;
  }

  #orphan(supplies: Supply[]): void {
    for (const { claims } of supplies) this.#orphans.push(...claims.map(({ ticket }) => unstarted(ticket)));
  }

  /** A result that the database refuses must not keep all others from being stamped. Its lease runs out instead. */
  async #commitCarefully(results: Result[], wants: Want[]): Promise<Committed> {
    try {
      return await this.#commit(results, wants);
    } catch (error) {
      if (isPassing(error) || results.length === 0) throw error;
    }
    const postponed: Result[] = [];
    for (const result of results) {
      const alone = await this.#commit([result], []).catch((error: unknown) => {
        if (isPassing(error)) throw error;
        this.#claimant.engine.options.log.error({ reason: messageOf(error) }, "a result cannot be stored");
      });
      postponed.push(...(alone?.postponed ?? []));
    }
    return { supplies: (await this.#commit([], wants)).supplies, postponed };
  }

  async #commit(results: Result[], wants: Want[]): Promise<Committed> {
    const done: Committed = { supplies: [], postponed: [] };
    try {
      this.#onStamped(await this.#claimant.engine.write((tx) => this.#stampAndClaim(tx, results, wants, done)));
      return done;
    } catch (error) {
      if (error instanceof MemqlError && error.code === "commitUnknown") this.#orphan(done.supplies);
      throw error;
    }
  }

  /** Fills in `done` before the commit, whose answer may be lost. */
  *#stampAndClaim(tx: Transaction, results: Result[], wants: Want[], done: Committed): Op<Stamped[]> {
    const { postponed, stamped } = yield* stamp(tx, this.#claimant, results);
    done.postponed = postponed;
    done.supplies = yield* claim(tx, this.#claimant, wants, () => this.#prefix + (this.#keys++).toString(36));
    return stamped;
  }
}

function* scanQueues(tx: Transaction): Op<[string, number][]> {
  return (yield* readQueues(tx)).map(([queue, dueAt]) => [queue, dueAt - tx.now]);
}

function isPassing(error: unknown): boolean {
  return error instanceof MemqlError && (error.retryable || error.code === "commitUnknown" || error.code === "misuse");
}
