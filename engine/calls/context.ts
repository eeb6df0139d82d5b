import type { Callable, NativeSignature, Run, Value, ValueMap } from "../../dsl/index.ts";
import type { Op } from "../op.ts";
import type { Transaction } from "../transaction.ts";

/** What a call may do, through everything that it calls. Concepts are named by id. */
export interface Effects {
  reads: Set<string>;
  writes: Set<string>;
  inserts: Set<string>;
  /** How many rows it may write: 0, 1, or more. */
  rowsWritten: number;
}

export interface Written {
  concept: string;
  action: "created" | "updated";
  row: ValueMap;
}

/** One run: an outermost call, or an automation. */
export interface Context extends Run {
  tx: Transaction;
  /** The outermost call's. */
  effects: Effects;
  /** The caller's transaction goes on afterwards, and may write what this run reads. */
  open: boolean;
  /** The automations that led to this run, the running one included. */
  chain: readonly string[];
  rowsRead: number;
  /** Collects the writes of a dry run. */
  trace: Written[] | undefined;
}

export interface Compiled {
  declaration: Callable;
  effects: Effects;
  checkArguments(input: unknown, run?: Run): ValueMap;
  run(context: Context, args: ValueMap): Op<Value>;
}

/** A callable that a plugin writes in TypeScript. */
export interface Native {
  signature: NativeSignature;
  /** The concept whose rows it writes, if any; `rows` is how many it may write. */
  writes: { concept?: string; rows: number };
  run(context: Context, args: ValueMap): Op<Value>;
}
