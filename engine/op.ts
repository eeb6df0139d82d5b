/**
 * Work on the database is written once, as a generator that yields its statements. SQLite drives it synchronously
 * and PostgreSQL asynchronously; a statement's result or error comes back at the `yield`.
 *
 * On a busy path, declare the generator once and pass an arrow that calls it. V8 gives each `function*` that it
 * evaluates a hidden class in the old heap, which is slow and keeps all that it captured until a full collection.
 */
export type Op<Result> = Generator<Step, Result, unknown>;

export type Cell = string | number | boolean | null | Buffer;
export type Parameter = Cell | Cell[];

/** Parameters are written `?` for both stores. */
export interface Statement {
  kind: "select" | "change" | "send" | "script";
  sql: string;
  parameters: readonly Parameter[];
}

/** Does for many items what several runs each asked for one. */
export type Batch<Item, Result> = (items: Item[]) => Op<Result[]>;

export interface Batched {
  kind: "batched";
  batch: Batch<unknown, unknown>;
  item: unknown;
}

export type Step = Statement | Batched;

export interface Changed {
  changes: number;
  /** Only SQLite gives it. */
  lastInsertRowid?: number;
}

export function* select<Row extends unknown[] = Cell[]>(sql: string, parameters: readonly Parameter[] = []): Op<Row[]> {
  return (yield { kind: "select", sql, parameters }) as Row[];
}

export function* change(sql: string, parameters: readonly Parameter[] = []): Op<Changed> {
  return (yield { kind: "change", sql, parameters }) as Changed;
}

/** A statement whose answer is not waited for. Its error may surface at a later statement, or at the commit. */
export function* send(sql: string, parameters: readonly Parameter[] = []): Op<void> {
  yield { kind: "send", sql, parameters };
}

/** Several statements with no parameters. */
export function* script(sql: string): Op<void> {
  yield { kind: "script", sql, parameters: [] };
}

/** One item of work that `together` may merge with the same work of other runs. */
export function* batched<Item, Result>(batch: Batch<Item, Result>, item: Item): Op<Result> {
  return (yield { kind: "batched", batch: batch as Batch<unknown, unknown>, item }) as Result;
}

export function driveSync<Result>(op: Op<Result>, execute: (statement: Statement) => unknown): Result {
  let state = op.next();
  while (!state.done) {
    const step = state.value;
    let answer: unknown;
    try {
      answer = step.kind === "batched" ? driveSync(step.batch([step.item]), execute)[0] : execute(step);
    } catch (error) {
      state = op.throw(error);
      continue;
    }
    state = op.next(answer);
  }
  return state.value;
}

export async function drive<Result>(op: Op<Result>, execute: (statement: Statement) => unknown): Promise<Result> {
  let state = op.next();
  while (!state.done) {
    const step = state.value;
    let answer: unknown;
    try {
      answer = step.kind === "batched" ? (await drive(step.batch([step.item]), execute))[0] : await execute(step);
    } catch (error) {
      state = op.throw(error);
      continue;
    }
    state = op.next(answer);
  }
  return state.value;
}
