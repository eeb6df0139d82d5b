import type { Program, Query } from "../dsl/index.ts";
import { Callables } from "./calls/callables.ts";
import type { Context, Effects, Native } from "./calls/context.ts";
import { type Hooks, Rows } from "./calls/rows.ts";
import { CompiledAutomation } from "./events/automation.ts";
import { Events } from "./events/emit.ts";
import { type Component, migrate } from "./migrate.ts";
import type { Op } from "./op.ts";
import type { Log, Store } from "./store.ts";
import { indexesOf } from "./tables/indexes.ts";
import { Table } from "./tables/table.ts";
import { Transaction } from "./transaction.ts";

export interface Plugin extends Component {
  /** By concept id. */
  hooks(engine: Engine): Record<string, Hooks>;
  /** One for each native signature in the program. */
  natives(engine: Engine): Native[];
}

export interface EngineOptions {
  store: Store;
  program: Program;
  plugin: Plugin;
  log: Log;
  variables: ReadonlyMap<string, string>;
  /** The pause after an automation run's first failure. */
  runRetryMs: number;
}

/** Gets what a commit of this process woke, or nothing when another connection may have left any work. */
export type WakeListener = (topics?: ReadonlySet<string>) => void;

const NO_CHAIN: readonly string[] = [];

function known<Found>(found: Found | undefined, name: string): Found {
  if (found === undefined) throw new Error(`${name} is not part of the program`);
  return found;
}

/** A program on a store. */
export class Engine {
  readonly options: EngineOptions;
  readonly store: Store;
  readonly events: Events;
  readonly callables: Callables;
  readonly #rows = new Map<string, Rows>();
  readonly #listeners: WakeListener[] = [];

  private constructor(options: EngineOptions) {
    const { store, program, plugin, variables } = options;
    this.options = options;
    this.store = store;
    this.events = new Events(store.dialect, variables);
    const hooks = plugin.hooks(this);
    for (const [id, concept] of program.concepts) {
      const own = hooks[id] ?? {};
      this.#rows.set(id, new Rows(new Table(concept, store.dialect, own.hidden), own, this.events));
    }
    const natives = new Map(plugin.natives(this).map((native) => [native.signature.name, native]));
    this.callables = new Callables(program, store.dialect, this.rows, (name) => known(natives.get(name), name));
    for (const declaration of program.automations.values()) {
      const { trigger } = declaration;
      const table = trigger.kind === "event" ? this.rows(trigger.concept.id).table : undefined;
      const automation = new CompiledAutomation(declaration, table, this.callables.get);
      this.events.automations.set(automation.registration.key, automation);
    }
  }

  static async open(options: EngineOptions): Promise<Engine> {
    const engine = new Engine(options);
    const queries = new Map<string, Query[]>();
    for (const callable of options.program.callables.values()) {
      if (callable.kind !== "query") continue;
      queries.getOrInsert(callable.concept.id, []).push(callable);
    }
    const schema = {
      plugin: options.plugin,
      concepts: [...engine.#rows.values()]
        .filter(({ hooks }) => !hooks.view)
        .map(({ table }) => ({ table, indexes: indexesOf(table, queries.get(table.concept.id) ?? []) })),
      subscriptions: engine.events.registrations,
    };
    await migrate(options.store, schema, options.log);
    return engine;
  }

  readonly rows = (concept: string): Rows => known(this.#rows.get(concept), concept);

  context(tx: Transaction, effects: Effects, open = false, chain = NO_CHAIN): Context {
    const { variables } = this.options;
    return { now: tx.nowText, variables, steps: 0, tx, effects, open, chain, rowsRead: 0, trace: undefined };
  }

  async read<Result>(work: (tx: Transaction) => Op<Result>): Promise<Result> {
    return (await this.store.read(Transaction.run(this.store.dialect, work)))[0];
  }

  /** `work` may be run again after a deadlock, so it must have no effect but on the database. */
  readonly write = async <Result>(work: (tx: Transaction) => Op<Result>): Promise<Result> => {
    const [result, { wakes }] = await this.store.write(() => Transaction.run(this.store.dialect, work));
    this.committed(wakes);
    return result;
  };

  /** The database's clock. */
  async now(): Promise<number> {
    return (await this.store.read(Transaction.run(this.store.dialect, function* () {})))[1].now;
  }

  committed(wakes: ReadonlySet<string>): void {
    if (wakes.size === 0) return;
    this.store.announce();
    this.#wake(wakes);
  }

  onWake(listener: WakeListener): void {
    if (this.#listeners.length === 0) this.store.watch(() => this.#wake());
    this.#listeners.push(listener);
  }

  #wake(topics?: ReadonlySet<string>): void {
    for (const listener of this.#listeners) listener(topics);
  }
}
