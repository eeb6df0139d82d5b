import { type Callable, compileArguments, MemqlError, type Program, suggest } from "../../dsl/index.ts";
import type { Dialect } from "../store.ts";
import type { Compiled, Native } from "./context.ts";
import { effectsOf, effectsOfBody } from "./effects.ts";
import { compileMutation } from "./mutation.ts";
import { CompiledQuery } from "./query.ts";
import type { Rows } from "./rows.ts";
import { compileBody } from "./statements.ts";

export interface Entry extends Compiled {
  /** A query, which gives pages to callers from outside. */
  query?: CompiledQuery;
}

/** The program's callables, each compiled when it is first needed. */
export class Callables {
  readonly #program: Program;
  readonly #dialect: Dialect;
  readonly #rows: (concept: string) => Rows;
  readonly #natives: (name: string) => Native;
  readonly #compiled = new Map<string, Entry>();

  constructor(program: Program, dialect: Dialect, rows: (concept: string) => Rows, natives: (name: string) => Native) {
    this.#program = program;
    this.#dialect = dialect;
    this.#rows = rows;
    this.#natives = natives;
  }

  readonly get = (name: string): Entry => {
    let entry = this.#compiled.get(name);
    if (!entry) {
      const declaration = this.#program.callables.get(name) ?? this.#unknown(String(name));
      entry = { declaration, checkArguments: compileArguments(declaration.args, name), ...this.#compile(declaration) };
      this.#compiled.set(name, entry);
    }
    return entry;
  };

  #unknown(name: string): never {
    const { disabled, automations, callables } = this.#program;
    let reason = `there is no mutation, query or logic named ${JSON.stringify(name.slice(0, 100))}`;
    if (disabled.has(name)) reason = `${name} is @disabled; remove that annotation to call it`;
    else if (automations.has(name)) reason = `${name} is an automation, which only its trigger can run`;
    else reason += suggest(name, callables.keys());
    throw new MemqlError("unknownName", reason);
  }

  #compile(declaration: Callable): Pick<Entry, "effects" | "run" | "query"> {
    switch (declaration.kind) {
      case "mutation": {
        const { id } = declaration.concept;
        const inserts = declaration.mode === "insert" ? id : undefined;
        return {
          effects: effectsOf({ writes: id, inserts, rowsWritten: 1 }),
          run: compileMutation(declaration, this.#rows(id)),
        };
      }
      case "query": {
        const query = new CompiledQuery(declaration, this.#rows(declaration.concept.id), this.#dialect);
        const effects = effectsOf({ reads: declaration.concept.id });
        return { effects, query, run: (context, args) => query.run(context, args) };
      }
      case "logic":
        return {
          effects: effectsOfBody(declaration.body, (name) => this.get(name).effects),
          run: compileBody(declaration, this.get),
        };
      case "native": {
        const { writes, run } = this.#natives(declaration.name);
        return { effects: effectsOf({ writes: writes.concept, rowsWritten: writes.rows }), run };
      }
    }
  }
}
