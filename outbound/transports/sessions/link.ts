import type { Socket } from "node:net";

export type Done<T> = (error?: Error | null, value?: T) => void;

export class Timeout extends Error {
  override readonly name = "Timeout";
}

/** A socket and the requests that wait on it. Whatever ends the socket fails them all, so none can hang. */
export class Link {
  readonly socket: Socket;
  readonly #waiting = new Set<(error: Error) => void>();
  #failure: Error | undefined;
  #deadline = Number.POSITIVE_INFINITY;
  #timer: NodeJS.Timeout | undefined;

  constructor(socket: Socket) {
    this.socket = socket;
    // A turn later, because the protocol's library may still hold an answer that came just before the end.
    socket.on("error", (error) => setImmediate(() => this.destroy(error)));
    socket.on("close", () => setImmediate(() => this.destroy()));
  }

  /** Looks at the clock too: after a stall, code may run before an overdue timer does. */
  get alive(): boolean {
    if (performance.now() >= this.#deadline) this.#expire();
    return this.#failure === undefined;
  }

  /** On the clock of `performance.now()`; undefined lifts it. */
  setDeadline(deadline: number | undefined): void {
    clearTimeout(this.#timer);
    this.#deadline = deadline ?? Number.POSITIVE_INFINITY;
    if (deadline === undefined || this.#failure) return;
    this.#timer = setTimeout(() => this.#expire(), Math.max(0, deadline - performance.now()));
  }

  /** Runs one callback-style request, unless the link has ended. */
  request<T = void>(start: (done: Done<T>) => void): Promise<T> {
    return new Promise((resolve, reject) => {
      if (!this.alive) return reject(this.#failure);
      this.#waiting.add(reject);
      start((error, value) => {
        this.#waiting.delete(reject);
        if (error) reject(error);
        else resolve(value as T);
      });
    });
  }

  destroy(error: Error = new Error("the connection closed")): void {
    if (this.#failure) return;
    this.#failure = error;
    clearTimeout(this.#timer);
    // After an ordinary close the kernel goes on sending what it holds, past the deadline; a reset discards it.
    if (error instanceof Timeout && this.socket.readyState === "open") this.socket.resetAndDestroy();
    else this.socket.destroy();
    for (const reject of this.#waiting) reject(error);
    this.#waiting.clear();
  }

  #expire(): void {
    this.destroy(new Timeout("no answer before the deadline"));
  }
}
