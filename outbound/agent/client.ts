/** An agent's requests to its node. Redirects are not followed, so the token goes to one origin only. */
import { Agent as Dispatcher, request } from "undici";
import { messageOf } from "../../dsl/errors.ts";
import { AGENT_ROUTES, type AgentRoute, type Identity, LONGEST_POLL_MS } from "./protocol.ts";

/** Measures silence and not the whole request, so a large answer still gets through a slow line. */
const SILENCE_MS = LONGEST_POLL_MS + 10_000;
const LARGEST_ANSWER_BYTES = 500_000_000;

/** An answer that is not a success. `code` is set if it came from a node, and not from something in between. */
export class Refused extends Error {
  readonly status: number;
  readonly code: string | undefined;

  constructor(message: string, status: number, code?: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

function parse(text: string): { error?: { code?: unknown; message?: unknown } } | undefined {
  try {
    return JSON.parse(text) ?? undefined;
  } catch {
    return undefined;
  }
}

export class Client {
  readonly server: string;
  readonly identity: Identity;
  readonly #headers: Record<string, string>;
  readonly #dispatcher = new Dispatcher({
    // Over HTTP/2 undici replays some requests by itself, and one stalled connection would hold up every route.
    allowH2: false,
    headersTimeout: SILENCE_MS,
    bodyTimeout: SILENCE_MS,
    maxResponseSize: LARGEST_ANSWER_BYTES,
  });

  constructor(server: string, token: string, identity: Identity) {
    this.server = server;
    this.identity = identity;
    this.#headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  }

  async post<Answer>(route: AgentRoute, fields: object, signal?: AbortSignal): Promise<Answer> {
    const { status, text } = await this.#send(route, fields, signal).catch((cause: unknown) => {
      throw new Error(`no answer from ${this.server}: ${messageOf(cause)}`, { cause });
    });
    const answer = parse(text);
    if (status === 200 && answer) return answer as Answer;
    const { code, message } = answer?.error ?? {};
    if (typeof code === "string" && typeof message === "string") {
      const line = message.slice(0, 500).replace(/\p{Cc}+/gu, " ");
      throw new Refused(`${this.server} answered ${status}: ${line}`, status, code);
    }
    const kind =
      status >= 300 && status < 400 ? "a redirect, which an agent never follows" : "which is not from a node";
    throw new Refused(`${this.server} answered ${status}, ${kind}`, status);
  }

  async #send(route: AgentRoute, fields: object, signal?: AbortSignal): Promise<{ status: number; text: string }> {
    const { statusCode, body } = await request(`${this.server}${AGENT_ROUTES}/${route}`, {
      method: "POST",
      headers: this.#headers,
      body: JSON.stringify({ agent: this.identity, ...fields }),
      dispatcher: this.#dispatcher,
      signal,
    });
    return { status: statusCode, text: await body.text() };
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }
}
