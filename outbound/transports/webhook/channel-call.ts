import { channelUrl, createHttpPlanner, type HttpPlan } from "../../channels/http-plan.ts";
import { mayGoTo, requireOrigins } from "../../channels/route.ts";
import type { Addressing, MayWrite } from "../message.ts";
import { RESPONSE_BODY_BYTES } from "../report-text.ts";
import type { Attempt } from "../transport.ts";
import type { FindDestination } from "./destinations.ts";
import { exchange, type Outcome, type Request } from "./exchange.ts";
import { baseHeaders } from "./request-headers.ts";
import type { IdleLines } from "./sockets.ts";
import type { NoToken } from "./token-holder.ts";
import { Tokens } from "./tokens.ts";

/** An id or a state may come after a long document in the answer. */
const JSON_ANSWER_BYTES = 4 * 1024 * 1024;

export type ChannelAddressing = Extract<Addressing, { kind: "channel" }>;

export interface Call extends Pick<Request, "method" | "headers" | "body" | "fresh"> {
  /** The channel's `path` or `statusPath`. */
  path: string | undefined;
  mayWrite?: MayWrite;
}

export interface Called {
  url: string;
  headers: string[];
  outcome: Outcome | NoToken;
}

/** One authenticated, signed request of a channel: its message or its status query. Throws a `Refusal`. */
export type CallChannel = (attempt: Attempt, addressing: ChannelAddressing, call: Call) => Promise<Called>;

export function createChannelCaller(findDestination: FindDestination, idle: IdleLines): CallChannel {
  const planHttp = createHttpPlanner();
  const tokens = new Tokens(idle);

  return async (attempt, { channel, connection, idempotencyKey }, call) => {
    const { message, deadline, secrets, tlsCredential } = attempt;
    const saved = connection !== undefined;
    const url = channelUrl(attempt.address, call.path, idempotencyKey);
    const plan = planHttp(attempt, channel, connection);
    const { site, path, unlisted } = findDestination(url, saved, plan.tls);
    if (unlisted) requireOrigins(attempt, "under https://*");
    const answerBytes = channel.externalId || channel.statusSent ? JSON_ANSWER_BYTES : RESPONSE_BODY_BYTES;

    async function request(auth: HttpPlan["auth"]): Promise<Called> {
      const { method, body, fresh, mayWrite } = call;
      const headers = baseHeaders(message, channel).concat(call.headers, auth ?? []);
      plan.signer?.(headers, message.id, body ?? Buffer.alloc(0));
      const outcome = await exchange(
        { site, path, method, headers, body, fresh, deadline, answerBytes, mayWrite },
        idle,
      );
      return { url, headers, outcome };
    }

    const client = plan.oauth;
    if (!client) return request(plan.auth);
    const tls = tlsCredential && mayGoTo(tlsCredential, client.tokenUrl) ? plan.tls : undefined;
    const endpoint = findDestination(client.tokenUrl, saved, tls);
    const startedAt = performance.now();
    for (let renewed = false; ; renewed = true) {
      const token = await tokens.get({ client, endpoint, deadline, timeoutMs: message.timeoutMs });
      if (token.kind === "noToken") return { url, headers: [], outcome: token };
      secrets.push(token.value);
      const called = await request(["Authorization", `Bearer ${token.value}`]);
      if (called.outcome.kind !== "answer" || called.outcome.status !== 401) return called;
      tokens.drop(client, token);
      // A token from before this attempt may just have been revoked, and a 401 says that nothing was taken.
      if (renewed || token.issuedAt >= startedAt || channel.doubtStatuses.includes(401)) return called;
    }
  };
}
