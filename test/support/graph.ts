import { randomBytes } from "node:crypto";
import { type Received, type Reply, startReceiver } from "./receiver.ts";

export interface GraphMail {
  from?: { emailAddress: { address: string; name?: string } };
  toRecipients: { emailAddress: { address: string } }[];
  subject: string;
  body: { contentType: string; content: string };
  internetMessageId?: string;
  internetMessageHeaders?: { name: string; value: string }[];
  attachments?: { "@odata.type": string; name: string; contentType: string; contentBytes: string }[];
}

const TENANT = "shop.example";
const CLIENT_ID = "00000000-0000-4000-8000-000000000001";
const CLIENT_SECRET = "graph~secret.with+odd&signs";
const MAILBOX = "outbox@shop.example";
const PROPERTIES = "from toRecipients subject body internetMessageId internetMessageHeaders attachments".split(" ");

export function graphError(status: number, code: string, message = code, headers = {}): Reply {
  return { status, headers, body: { error: { code, message } } };
}

/** The error code for a message that breaks one of Graph's rules. */
function flawOf(mail: GraphMail | undefined) {
  if (!mail || Object.keys(mail).some((name) => !PROPERTIES.includes(name))) return "RequestBodyRead";
  const { toRecipients, body, internetMessageHeaders: headers = [], attachments = [] } = mail;
  if (!toRecipients?.[0]?.emailAddress.address) return "ErrorInvalidRecipients";
  if (!/^(text|html)$/i.test(body.contentType)) return "RequestBodyRead";
  if (headers.length > 5) return "InvalidInternetMessageHeaderCollection";
  if (headers.some(({ name, value }) => !/^x-/i.test(name) || !value)) return "InvalidInternetMessageHeader";
  const isFile = attachments.map(
    (file) =>
      file["@odata.type"] === "#microsoft.graph.fileAttachment" &&
      file.name !== "" &&
      Buffer.from(file.contentBytes, "base64").toString("base64") === file.contentBytes,
  );
  return isFile.includes(false) ? "RequestBodyRead" : undefined;
}

/**
 * Stand-ins on loopback for Microsoft's token endpoint and for Graph's sendMail, with the rules that Microsoft
 * documents and the limits that its users report. Set `on.token` or `on.mail` to answer in their place.
 */
export async function startGraph(tls: { key: string; cert: string; caFile: string }, { keep = true } = {}) {
  const on: Partial<Record<"token" | "mail", (request: Received) => Reply | undefined | Promise<Reply | undefined>>> =
    {};
  /** The tokens that Graph takes; clear it to revoke them. */
  const tokens = new Set<string>();
  const mails: GraphMail[] = [];
  const seen = { count: 0, running: 0, mostAtOnce: 0 };

  function issueToken({ method, url, body }: Received): Reply {
    const form = new URLSearchParams(body.toString());
    const refuse = (status: number, error: string, error_description: string) => ({
      status,
      body: { error, error_description },
    });
    if (method !== "POST" || url.split("?")[0] !== `/${TENANT}/oauth2/v2.0/token`) {
      return refuse(400, "invalid_request", "AADSTS90002: no such tenant");
    }
    if (form.get("grant_type") !== "client_credentials" || form.get("scope") !== `${api.url}/.default`) {
      return refuse(400, "invalid_scope", "AADSTS70011: the grant or the scope is wrong");
    }
    if (form.get("client_id") !== CLIENT_ID || form.get("client_secret") !== CLIENT_SECRET) {
      return refuse(401, "invalid_client", `AADSTS7000215: ${form.get("client_secret")} is not the secret`);
    }
    const token = randomBytes(24).toString("hex");
    tokens.add(token);
    return { body: { token_type: "Bearer", expires_in: 3599, access_token: token } };
  }

  function refusalOf({ method, url, headers, body }: Received): Reply | undefined {
    if (!tokens.has(headers.authorization?.replace(/^Bearer /, "") ?? ""))
      return graphError(401, "InvalidAuthenticationToken");
    if (method !== "POST" || decodeURIComponent(url) !== `/v1.0/users/${MAILBOX}/sendMail`)
      return graphError(404, "ErrorInvalidUser");
    if (seen.running > 4) return graphError(429, "ApplicationThrottled", "MailboxConcurrency", { "Retry-After": "1" });
    if (body.length > 4 * 1024 * 1024) return graphError(413, "RequestEntityTooLarge");
    return headers["content-type"] === "application/json" ? undefined : graphError(415, "UnsupportedMediaType");
  }

  async function sendMail(request: Received): Promise<Reply> {
    const refusal = refusalOf(request) ?? (await on.mail?.(request));
    if (refusal) return refusal;
    const { message } = JSON.parse(request.body.toString());
    const flaw = flawOf(message);
    if (flaw) return graphError(400, flaw);
    seen.count++;
    if (keep) mails.push(message);
    else api.requests.length = 0;
    return 202;
  }

  const signIn = await startReceiver(async (request) => (await on.token?.(request)) ?? issueToken(request), { tls });
  const api = await startReceiver(
    (request) => {
      seen.mostAtOnce = Math.max(seen.mostAtOnce, ++seen.running);
      return sendMail(request).finally(() => seen.running--);
    },
    { tls },
  );

  return {
    signIn,
    api,
    on,
    tokens,
    mails,
    seen,
    /** The settings that send through it. Add an allowlist. */
    env: {
      MEMQL_EMAIL_SENDER: MAILBOX,
      MEMQL_EMAIL_AZURE_TENANT_ID: TENANT,
      MEMQL_EMAIL_AZURE_CLIENT_ID: CLIENT_ID,
      MEMQL_EMAIL_AZURE_CLIENT_SECRET: CLIENT_SECRET,
      MEMQL_EMAIL_AZURE_AUTHORITY_HOST: signIn.url,
      MEMQL_EMAIL_GRAPH_URL: api.url,
      MEMQL_EMAIL_CA_FILE: tls.caFile,
    },
    async close() {
      await Promise.all([signIn.close(), api.close()]);
    },
  };
}
