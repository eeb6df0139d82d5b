/** What transitions read of a row, and what they write. */
import { type Cell, type Op, type Parameter, select } from "../../engine/op.ts";
import type { ErrorClass, Status } from "../states.ts";
import { REQUESTS } from "./platform.ts";
import { parseQueue, type Queue } from "./queues.ts";

/** Times are milliseconds by the database's clock. */
export interface State {
  seq: number;
  id: string;
  status: Status;
  queue: Queue;
  claim: string | null;
  attempts: number;
  spent: number;
  retakes: number;
  asks: number;
  createdAt: number;
  notBefore: number | null;
  expiresAt: number | null;
  errorClass: ErrorClass | null;
  order: string | null;
  chain: string | null;
}

/** The columns to write; null clears one. */
export interface Patch {
  status?: Status;
  attempts?: number;
  lastError?: string | null;
  errorClass?: ErrorClass | null;
  nextAttemptAt?: number | null;
  sentAt?: number;
  externalId?: string | null;
  responseStatus?: number | null;
  acknowledgedAt?: number | null;
  updatedAt?: number;
  queue?: string;
  due?: number | null;
  claim?: string | null;
  address?: string | null;
  spent?: number;
  retakes?: number;
  asks?: number;
  chain?: string | null;
  done?: number | null;
}

export const STATE_COLUMNS = `memql_seq, id, status, memql_queue, memql_claim, attempts, memql_spent, memql_retakes,
  memql_asks, "createdAt", "notBefore", "expiresAt", "errorClass", memql_order, memql_chain`;
export const STATE_WIDTH = STATE_COLUMNS.split(",").length;

/** From cells that start with `STATE_COLUMNS`. */
export function toStates(rows: Cell[][]): State[] {
  const queues = new Map<string, Queue>();
  return rows.map((cells) => {
    return {
      seq: cells[0],
      id: cells[1],
      status: cells[2],
      queue: queues.getOrInsertComputed(cells[3] as string, parseQueue),
      claim: cells[4],
      attempts: cells[5],
      spent: cells[6] ?? 0,
      retakes: cells[7] ?? 0,
      asks: cells[8] ?? 0,
      createdAt: cells[9],
      notBefore: cells[10],
      expiresAt: cells[11],
      errorClass: cells[12],
      order: cells[13],
      chain: cells[14],
    } as State;
  });
}

export function* readStates(clauses: string, parameters: Parameter[]): Op<State[]> {
  return toStates(yield* select(`SELECT ${STATE_COLUMNS} FROM ${REQUESTS} ${clauses}`, parameters));
}
