/** OAuth2 access tokens, by the client credentials grant. */
import type { OAuthClient } from "../../channels/auth.ts";
import { headerValueProblem } from "../../channels/header-rules.ts";
import { RESPONSE_BODY_BYTES } from "../report-text.ts";
import { parseAnswer, valueAt } from "./answer.ts";
import { describeFault, describeStatus, isRetryable, isSuccess, isUnreachable, rethrowRefusal } from "./classify.ts";
import type { Destination } from "./destinations.ts";
import { type Answer, exchange, type Fault } from "./exchange.ts";
import { USER_AGENT } from "./request-headers.ts";
import type { IdleLines } from "./sockets.ts";
import { type NoToken, newToken, type Token, TokenHolder } from "./token-holder.ts";

const UNSTATED_LIFE_MS = 300_000;
const RENEWAL_MARGIN_MS = 60_000;

interface TokenRequest {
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
    return newToken(value, stated >= 0 ? stated : UNSTATED_LIFE_MS, RENEWAL_MARGIN_MS);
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
    { site, path, method: "POST", headers, body, fresh: true, deadline, answerBytes: RESPONSE_BODY_BYTES },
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
  readonly #holders = new WeakMap<OAuthClient, TokenHolder>();

  constructor(idle: IdleLines) {
    this.#idle = idle;
  }

  get(request: TokenRequest): Promise<Token | NoToken> {
    const holder = this.#holders.getOrInsertComputed(request.client, () => new TokenHolder());
    return holder.get(
      request.deadline,
      () => fetchToken(request, this.#idle),
      (fault) => faulted(request, fault),
    );
  }

  drop(client: OAuthClient, token: Token): void {
    this.#holders.get(client)?.drop(token);
  }
}
