import { randomBytes } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { type Received, type Reply, startReceiver } from "./receiver.ts";

export const newSigningKey = () => `whsec_${randomBytes(32).toString("base64")}`;

/** Whether the `standardwebhooks` package accepts the request under this key. */
export function isSignedWith(key: string, { body, headers }: Received): boolean {
  try {
    new Webhook(key).verify(body, headers as Record<string, string>, { jsonParse: false });
    return true;
  } catch {
    return false;
  }
}

/**
 * A stand-in for the service that the einvoice pack talks to. It wants a bearer token and a signature, files each
 * invoice number once, answers 409 to a duplicate, and says at `GET /v2/invoices/NUMBER` what it has.
 */
export async function startTaxAuthority() {
  function submit(request: Received): Reply {
    const { number, totalCents } = JSON.parse(String(request.body));
    authority.submissions.push(number);
    if (!(totalCents > 0)) return { status: 422, body: { error: "the total must be above zero" } };
    const known = authority.filed.get(number);
    const id = known ?? `TAX-${authority.filed.size + 1}`;
    authority.filed.set(number, id);
    if (authority.swallowNext) {
      authority.swallowNext = false;
      return "reset";
    }
    return { status: known ? 409 : 201, body: { data: { id, state: "accepted" } } };
  }

  const receiver = await startReceiver((request) => {
    if (request.headers.authorization !== `Bearer ${authority.token}`) return 401;
    if (!isSignedWith(authority.signingKey, request)) return 403;
    if (request.method === "POST" && request.url === "/v2/invoices") return submit(request);
    const id = authority.filed.get(decodeURIComponent(request.url.replace("/v2/invoices/", "")));
    return id ? { body: { data: { id, state: "cleared" } } } : 404;
  });

  const authority = {
    url: receiver.url,
    requests: receiver.requests,
    token: randomBytes(18).toString("hex"),
    signingKey: newSigningKey(),
    /** The number of each invoice that was posted with a good token and signature, repeats included. */
    submissions: [] as string[],
    /** Its own id by invoice number. */
    filed: new Map<string, string>(),
    /** Set it to have the next invoice filed and its answer lost. */
    swallowNext: false,
    close: receiver.close,
  };
  return authority;
}
