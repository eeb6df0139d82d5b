import { type AuthenticationResult, ConfidentialClientApplication, type INetworkModule } from "@azure/msal-node";
import { messageOf } from "../../../dsl/errors.ts";
import type { GraphSettings } from "../../settings-mail.ts";
import { RESPONSE_BODY_BYTES } from "../report-text.ts";
import { parseAnswer, valueAt } from "../webhook/answer.ts";
import { describeFault, describeStatus, isRetryable, isSuccess, isUnreachable } from "../webhook/classify.ts";
import { exchange, type Outcome } from "../webhook/exchange.ts";
import type { IdleLines, Site } from "../webhook/sockets.ts";
import { type NoToken, newToken, type Token, TokenHolder } from "../webhook/token-holder.ts";
import { trustedSite } from "./trusted-site.ts";

const RENEWAL_MARGIN_MS = 300_000;

/** With its endpoints given, msal needs no discovery, and talks to the configured host alone. */
function acquire(graph: GraphSettings, networkClient: INetworkModule): Promise<AuthenticationResult | null> {
  const { authorityHost, tenantId, clientId, clientSecret, graphUrl } = graph;
  const authority = `${authorityHost}/${tenantId}`;
  const authorityMetadata = JSON.stringify({
    issuer: `${authority}/v2.0`,
    authorization_endpoint: `${authority}/oauth2/v2.0/authorize`,
    token_endpoint: `${authority}/oauth2/v2.0/token`,
    jwks_uri: `${authority}/discovery/v2.0/keys`,
  });
  const knownAuthorities = [new URL(authorityHost).host];
  return new ConfidentialClientApplication({
    auth: { clientId, clientSecret, authority, knownAuthorities, authorityMetadata },
    system: { networkClient },
  }).acquireTokenByClientCredential({ scopes: [`${graphUrl}/.default`], azureRegion: "DisableMsalForceRegion" });
}

function noToken(outcome: Outcome | undefined, error: unknown, timeoutMs: number): NoToken {
  const retry = (cause: string, unreachable: boolean, wait?: number): NoToken => ({
    kind: "noToken",
    verdict: { kind: "retry", error: `no token for Microsoft Graph: ${cause}`, retryAfterMs: wait },
    unreachable,
  });
  if (outcome?.kind === "unsent" || outcome?.kind === "lost") return retry(describeFault(outcome, timeoutMs), true);
  if (outcome?.kind !== "answer" || isSuccess(outcome.status)) return retry(messageOf(error), false);
  const { status, body, retryAfterMs } = outcome;
  const description = valueAt(parseAnswer(body.toString()), "error_description");
  const reason = typeof description === "string" ? ` (${description.split(/\r?\n| Trace ID/)[0]})` : "";
  const said = `the sign-in service answered ${describeStatus(status)}${reason}`;
  if (isRetryable(status)) return retry(said, isUnreachable(status), retryAfterMs);
  const fix = "check MEMQL_EMAIL_AZURE_TENANT_ID, MEMQL_EMAIL_AZURE_CLIENT_ID and MEMQL_EMAIL_AZURE_CLIENT_SECRET";
  return {
    kind: "noToken",
    verdict: { kind: "failed", errorClass: "auth", error: `${said}; ${fix}` },
    unreachable: false,
  };
}

/** Holds the token itself: msal neither merges concurrent fetches nor knows when Graph has refused one. */
export class GraphTokens {
  readonly #graph: GraphSettings;
  readonly #site: Site;
  readonly #idle: IdleLines;
  readonly #holder = new TokenHolder();

  constructor(graph: GraphSettings, idle: IdleLines) {
    this.#graph = graph;
    this.#site = trustedSite(graph.authorityHost, graph.ca);
    this.#idle = idle;
  }

  get(deadline: number, timeoutMs: number): Promise<Token | NoToken> {
    return this.#holder.get(
      deadline,
      () => this.#fetch(deadline, timeoutMs),
      (fault) => noToken(fault, undefined, timeoutMs),
    );
  }

  drop(token: Token): void {
    this.#holder.drop(token);
  }

  async #fetch(deadline: number, timeoutMs: number): Promise<Token | NoToken> {
    // msal's errors hide the status and the cause, so the outcome is kept beside them.
    let outcome: Outcome | undefined;
    const networkClient: INetworkModule = {
      sendGetRequestAsync: () => Promise.reject(new Error("msal asked for a discovery document")),
      sendPostRequestAsync: async (address, { headers = {}, body = "" } = {}) => {
        const { pathname, search } = new URL(address);
        const request = { path: pathname + search, headers: Object.entries(headers).flat(), body: Buffer.from(body) };
        outcome = await exchange(
          { ...request, site: this.#site, method: "POST", fresh: true, deadline, answerBytes: RESPONSE_BODY_BYTES },
          this.#idle,
        );
        if (outcome.kind !== "answer") throw new Error("no answer came");
        return { status: outcome.status, headers: {}, body: JSON.parse(outcome.body.toString()) };
      },
    };
    try {
      const result = await acquire(this.#graph, networkClient);
      if (!result?.accessToken) throw new Error("the sign-in service's answer holds none");
      return newToken(result.accessToken, Number(result.expiresOn) - Date.now(), RENEWAL_MARGIN_MS);
    } catch (error) {
      return noToken(outcome, error, timeoutMs);
    }
  }
}
