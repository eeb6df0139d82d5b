import type { Verdict } from "../message.ts";
import { DeadlinePassed, type Fault } from "./exchange.ts";

export interface Token {
  kind: "token";
  value: string;
  /** Both on the clock of `performance.now()`. */
  issuedAt: number;
  renewAt: number;
}

export interface NoToken {
  kind: "noToken";
  verdict: Extract<Verdict, { kind: "retry" | "failed" }>;
  unreachable: boolean;
}

/** It is renewed `marginMs` before its end, or halfway through a short life. */
export function newToken(value: string, lifeMs: number, marginMs: number): Token {
  const issuedAt = performance.now();
  return { kind: "token", value, issuedAt, renewAt: issuedAt + lifeMs - Math.min(lifeMs / 2, marginMs) };
}

/** One client's access token. */
export class TokenHolder {
  #held: Token | undefined;
  #fetching: Promise<Token | NoToken> | undefined;

  /** Concurrent callers share one fetch, and each waits only until its own deadline. */
  async get(
    deadline: number,
    fetch: () => Promise<Token | NoToken>,
    faulted: (fault: Fault) => NoToken,
  ): Promise<Token | NoToken> {
    if (this.#held && performance.now() < this.#held.renewAt) return this.#held;
    this.#fetching ??= fetch()
      .then((result) => {
        if (result.kind === "token") this.#held = result;
        return result;
      })
      .finally(() => {
        this.#fetching = undefined;
      });
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<NoToken>((resolve) => {
      const expire = (): void => resolve(faulted({ kind: "lost", error: new DeadlinePassed() }));
      timer = setTimeout(expire, deadline - performance.now());
    });
    return Promise.race([this.#fetching, late]).finally(() => clearTimeout(timer));
  }

  /** A late 401 for an old token must not discard its successor. */
  drop(token: Token): void {
    if (this.#held === token) this.#held = undefined;
  }
}
