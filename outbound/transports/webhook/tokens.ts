/** OAuth2 access tokens, by the client credentials grant. */
import type { OAuthClient } from "../../channels/auth.ts";
import { headerValueProblem } from "../../channels/header-rules.ts";
import type { Verdict } from "../message.ts";
import { parseAnswer, valueAt } from "./answer.ts";
import { describeFault, describeStatus, isRetryable, isSuccess, isUnreachable, rethrowRefusal } from "./classify.ts";
import type { Destination } from "./destinations.ts";
import { type Answer, DeadlinePassed, exchange, type Fault } from "./exchange.ts";
import { USER_AGENT } from "./request-headers.ts";
import type { IdleLines } from "./sockets.ts";

const ANSWER_BYTES = 64 * 1024;
const UNSTATED_LIFE_MS = 300_000;
const LONGEST_MARGIN_MS = 60_000;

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

export interface TokenRequest {
  client: OAuthClient;
  endpoint: Destination;
  deadline: number;
  timeoutMs: number;
}

function faulted({ client, timeoutMs }: TokenRequest, fault: Fault): NoToken {
  const error = `no token for credential ${client.credential.name}: ${describeFault(fault, timeoutMs)}`;
  return { kind: "noToken", verdict: { kind: "retry", error }, unreachable: true };
}

function readToken({ client }: TokenRequest, { status, body, retryAfterMs }: Answer): Token | NoToken {
  const answer = parseAnswer(body.toString());
  const value = valueAt(answer, "access_token");
  if (isSuccess(status) && typeof value === "string" && value !== "" && !headerValueProblem(value)) {
    const stated = Number(valueAt(answer, "expires_in") ?? Number.NaN) * 1000;
    const life = stated >= 0 ? stated : UNSTATED_LIFE_MS;
    const issuedAt = performance.now();
    return { kind: "token", value, issuedAt, renewAt: issuedAt + life - Math.min(life / 2, LONGEST_MARGIN_MS) };
  }
  // Only the standard's error code is passed on: the rest of such an answer may hold tokens that we do not know of.
  const code = valueAt(answer, "error");
  const reason = typeof code === "string" && /^[a-z_]{1,40}$/.test(code) ? ` (${code})` : "";
  const said = `no token for credential ${client.credential.name}: its tokenUrl answered ${describeStatus(status)}${reason}`;
  let verdict: NoToken["verdict"];
  if (isSuccess(status)) verdict = { kind: "retry", error: `${said} without an access_token` };
  else if (isRetryable(status)) verdict = { kind: "retry", error: said, retryAfterMs };
  else if ([400, 401, 403].includes(status)) {
    const fix = "check its clientId, clientSecret, scope and clientAuth, then retry the row";
    verdict = { kind: "failed", errorClass: "auth", error: `${said}; ${fix}` };
  } else verdict = { kind: "failed", errorClass: "config", error: `${said}; correct the tokenUrl, then retry the row` };
  return { kind: "noToken", verdict, unreachable: isUnreachable(status) };
}

async function fetchToken(request: TokenRequest, idle: IdleLines): Promise<Token | NoToken> {
  const { client, endpoint, deadline } = request;
  const headers = ["User-Agent", USER_AGENT, "Accept", "application/json"];
  headers.push("Content-Type", "application/x-www-form-urlencoded");
  if (client.authorization) headers.push("Authorization", client.authorization);
  const { site, path } = endpoint;
  const body = Buffer.from(client.form);
  const outcome = await exchange(
    { site, path, method: "POST", headers, body, fresh: true, deadline, answerBytes: ANSWER_BYTES },
    idle,
  );
  if (outcome.kind === "answer") return readToken(request, outcome);
  if (outcome.kind === "vetoed") throw new Error("a token request has no veto");
  rethrowRefusal(outcome);
  return faulted(request, outcome);
}

export class Tokens {
  readonly #idle: IdleLines;
  /** By client, which is a new object when its credential is rotated. */
  readonly #held = new WeakMap<OAuthClient, Token>();
  readonly #fetching = new WeakMap<OAuthClient, Promise<Token | NoToken>>();

  constructor(idle: IdleLines) {
    this.#idle = idle;
  }

  /** Concurrent callers share one fetch, and each waits only until its own deadline. */
  async get(request: TokenRequest): Promise<Token | NoToken> {
    const { client, deadline } = request;
    const held = this.#held.get(client);
    if (held && performance.now() < held.renewAt) return held;
    const fetching = this.#fetching.get(client) ?? this.#fetch(request);
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<NoToken>((resolve) => {
      const expire = (): void => resolve(faulted(request, { kind: "lost", error: new DeadlinePassed() }));
      timer = setTimeout(expire, deadline - performance.now());
    });
    return Promise.race([fetching, late]).finally(() => clearTimeout(timer));
  }

  /** A late 401 for an old token must not discard its successor. */
  drop(client: OAuthClient, token: Token): void {
    if (this.#held.get(client) === token) this.#held.delete(client);
  }

  #fetch(request: TokenRequest): Promise<Token | NoToken> {
    const { client } = request;
    const fetching = fetchToken(request, this.#idle)
      .then((result) => {
        if (result.kind === "token") this.#held.set(client, result);
        return result;
      })
      .finally(() => this.#fetching.delete(client));
    this.#fetching.set(client, fetching);
    return fetching;
  }
}
