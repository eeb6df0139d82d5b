import type { IncomingHttpHeaders } from "node:http";
import type { Dispatcher } from "undici";
import type { MayWrite } from "../message.ts";
import { retryAfterMs } from "../retry-after.ts";
import { type IdleLines, Line, type Site } from "./sockets.ts";

export interface Request {
  site: Site;
  path: string;
  method: string;
  /** Names and values in turn. */
  headers: string[];
  body?: Buffer;
  /** A server that closes an idle socket as we write looks like a lost answer, so at-most-once rows reuse none. */
  fresh: boolean;
  /** On the clock of `performance.now()`. */
  deadline: number;
  /** The connection is dropped once more of the answer than this has come. */
  answerBytes: number;
  mayWrite?: MayWrite;
}

export interface Answer {
  kind: "answer";
  status: number;
  retryAfterMs?: number;
  body: Buffer;
  /** The body stops short: it was too long, too slow or broken off. */
  cut: boolean;
}

/** `unsent`: no byte of the request can have been read. `lost`: some may have been, and no status came. */
export interface Fault {
  kind: "unsent" | "lost";
  error: Error;
}

export type Outcome = Answer | Fault | { kind: "vetoed" };

export class DeadlinePassed extends Error {}

/** In TLS 1.3 this alert comes after we have written, from a server that has read nothing beyond the handshake. */
export function refusesOurCertificate(error: NodeJS.ErrnoException): boolean {
  return /^ERR_SSL_.*ALERT_.*(CERTIFICATE|UNKNOWN_CA)/.test(error.code ?? "");
}

const NO_BYTES = Buffer.alloc(0);

class Exchange implements Dispatcher.DispatchHandler {
  readonly #request: Request;
  readonly #idle: IdleLines;
  readonly #line: Line;
  readonly #timer: NodeJS.Timeout;
  #settle?: (outcome: Outcome) => void;
  #written = false;
  #status = 0;
  #retryAfterMs?: number;
  #chunks?: Buffer[];
  #size = 0;

  constructor(request: Request, idle: IdleLines, settle: (outcome: Outcome) => void) {
    this.#request = request;
    this.#idle = idle;
    this.#settle = settle;
    this.#line = request.fresh ? new Line(request.site) : idle.take(request.site);
    this.#timer = setTimeout(Exchange.#expire, Math.ceil(request.deadline - performance.now()), this);
  }

  static #expire(exchange: Exchange): void {
    exchange.#giveUp(new DeadlinePassed());
  }

  start(): void {
    const { path, method, headers, body, fresh } = this.#request;
    this.#line.client.dispatch({ path, method, headers, body, reset: fresh || undefined }, this);
  }

  /** undici calls this just before the first write, which `abort` prevents. */
  onRequestStart(controller: Dispatcher.DispatchController): void {
    const { deadline, mayWrite } = this.#request;
    if (this.#written) this.#giveUp(new Error("the connection closed"));
    else if (performance.now() >= deadline) this.#giveUp(new DeadlinePassed());
    else if (mayWrite && !mayWrite()) this.#end({ kind: "vetoed" }, false);
    else this.#written = true;
    if (!this.#settle) controller.abort(new Error("the request was withdrawn"));
  }

  onResponseStart(_: Dispatcher.DispatchController, status: number, headers: IncomingHttpHeaders): void {
    if (status < 200) return;
    this.#status = status;
    const retryAfter: string | string[] | undefined = headers["retry-after"];
    if (retryAfter === undefined) return;
    // A date there is by the receiver's clock, which this machine's may be minutes ahead of.
    const now = Date.parse(String(headers.date)) || Date.now();
    this.#retryAfterMs = retryAfterMs([retryAfter].flat()[0], now);
  }

  onResponseData(_: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#chunks ??= [];
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size > this.#request.answerBytes) this.#end(this.#answer(true), false);
  }

  onResponseEnd(): void {
    this.#end(this.#answer(false), true);
  }

  onResponseError(_: Dispatcher.DispatchController, error: Error): void {
    this.#giveUp(this.#line.tlsError ?? error);
  }

  #answer(cut: boolean): Answer {
    const body = this.#chunks ? Buffer.concat(this.#chunks) : NO_BYTES;
    return { kind: "answer", status: this.#status, retryAfterMs: this.#retryAfterMs, body, cut };
  }

  /** A status that has arrived stands, whatever happens to the body. */
  #giveUp(error: Error): void {
    const kind = this.#written && !refusesOurCertificate(error) ? "lost" : "unsent";
    this.#end(this.#status ? this.#answer(true) : { kind, error }, false);
  }

  #end(outcome: Outcome, complete: boolean): void {
    const settle = this.#settle;
    if (!settle) return;
    this.#settle = undefined;
    clearTimeout(this.#timer);
    const line = this.#line;
    // Not from inside undici's own callback, whose queue is half updated.
    if (!complete) queueMicrotask(() => line.abort());
    else if (this.#request.fresh) queueMicrotask(() => line.close());
    else this.#idle.keep(line);
    settle(outcome);
  }
}

/** One request and its answer, by the deadline. It never rejects, follows no redirect and never sends twice. */
export function exchange(request: Request, idle: IdleLines): Promise<Outcome> {
  return new Promise((settle) => new Exchange(request, idle, settle).start());
}
