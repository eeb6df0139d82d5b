import type pg from "pg";
import { drive, type Op, type Statement } from "../op.ts";
import { TransactionLost } from "../store.ts";
import { explain, stateOf } from "./errors.ts";

type Parser = (text: string) => unknown;

/** The application's own connection may have either `bytea_output`. */
function parseBytes(text: string): Buffer {
  if (text.startsWith("\\x")) return Buffer.from(text.slice(2), "hex");
  const byte = (_: string, code: string): string =>
    code === "\\" ? code : String.fromCharCode(Number.parseInt(code, 8));
  return Buffer.from(text.replace(/\\(\\|\d{3})/g, byte), "latin1");
}

const asText: Parser = (text) => text;
const PARSERS: Record<number, Parser> = {
  16: (text) => text === "t",
  17: parseBytes,
  20: Number,
  21: Number,
  23: Number,
  701: Number,
  1700: Number,
};
/** Given with every query, because the application may have changed pg's global parsers. */
const TYPES = { getTypeParser: (oid: number): Parser => PARSERS[oid] ?? asText } as pg.CustomTypesConfig;

function numbered(sql: string): string {
  let count = 0;
  return sql.replaceAll("?", () => `$${++count}`);
}

/** Drives ops on one pg client. Statements are unnamed, so that PgBouncer can pass them. */
export class Connection {
  readonly #client: pg.ClientBase;
  readonly #pipelined: boolean;
  readonly #timeoutMs: number | undefined;
  /** The answers that have not been waited for; each gives its error, if it had one. */
  #unanswered: Promise<unknown>[] = [];

  constructor(client: pg.ClientBase, options: { pipelined: boolean; timeoutMs?: number }) {
    this.#client = client;
    this.#pipelined = options.pipelined;
    this.#timeoutMs = options.timeoutMs;
  }

  run<Result>(op: Op<Result>): Promise<Result> {
    return drive(op, this.#execute);
  }

  /** Sends a statement ahead of the answers to earlier ones. */
  post(sql: string, parameters: Statement["parameters"] = []): void {
    const answer = this.#query(sql, parameters);
    this.#unanswered.push(answer.then(() => undefined, explain));
  }

  /** Rejects with the first error among this statement and those posted before it. */
  async ask(sql: string, parameters: Statement["parameters"] = []): Promise<pg.QueryArrayResult> {
    const earlier = this.#unanswered;
    this.#unanswered = [];
    const answer = await this.#query(sql, parameters).catch(explain);
    for (const error of earlier.length > 0 ? await Promise.all(earlier) : []) if (error) throw error;
    if (answer instanceof Error) throw answer;
    return answer;
  }

  async commit(): Promise<void> {
    const { command } = await this.ask("COMMIT").catch((cause: unknown) => {
      if (!(cause instanceof TransactionLost && /^(08|57|$)/.test(stateOf(cause) ?? ""))) throw cause;
      const message =
        "the connection to PostgreSQL broke during the commit; make the call again with the same id or key";
      throw new TransactionLost("commitUnknown", message, { cause });
    });
    // PostgreSQL answers the COMMIT of a failed transaction with ROLLBACK, and no error.
    if (command === "COMMIT") return;
    throw new TransactionLost(
      "databaseUnavailable",
      "the transaction was rolled back by an earlier error; run it again",
    );
  }

  /** A rollback undoes the posted statements, so their errors no longer count. */
  rollBack(sql: string): Promise<unknown> {
    this.#unanswered = [];
    return this.ask(sql);
  }

  #query(sql: string, parameters: Statement["parameters"]): Promise<pg.QueryArrayResult> {
    const query = {
      text: parameters.length > 0 ? numbered(sql) : sql,
      values: parameters as unknown[],
      rowMode: "array" as const,
      types: TYPES,
      query_timeout: this.#timeoutMs,
    };
    return this.#client.query(query);
  }

  readonly #execute = ({ kind, sql, parameters }: Statement): unknown => {
    if (sql.startsWith("ROLLBACK")) return this.rollBack(sql);
    if (kind === "send" && this.#pipelined) return this.post(sql, parameters);
    return this.ask(sql, parameters).then((result) => (kind === "select" ? result.rows : { changes: result.rowCount }));
  };
}
