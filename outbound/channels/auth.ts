/** Reading a credential for each kind of `auth`. Each function throws a `Refusal` for one of the wrong form. */
import { Refusal } from "../policy/refusal.ts";
import { type Credential, optionalPart, plainValue, requiredPart } from "./credentials.ts";
import { headerValueProblem } from "./header-rules.ts";

export interface OAuthClient {
  credential: Credential;
  tokenUrl: string;
  /** The token request's `Authorization` header, unless the client's secret goes in the form. */
  authorization?: string;
  form: string;
}

function basic(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}

/** The value of the header that carries the credential. */
export function authValue(auth: "bearer" | "basic" | "header", credential: Credential): string {
  if (auth === "basic") return basicValue(credential);
  const value = plainValue(credential);
  const problem = headerValueProblem(value);
  if (problem) throw new Refusal("config", `credential ${credential.name} goes in a header, so it ${problem}`);
  return auth === "bearer" ? `Bearer ${value.replace(/^Bearer +/i, "")}` : value;
}

function basicValue(credential: Credential): string {
  const username = optionalPart(credential, "username");
  if (username !== undefined) return basic(username, optionalPart(credential, "password") ?? "");
  const pair = credential.parts ? optionalPart(credential, "value") : credential.text;
  const [, user, password] = /^([^:]*):(.*)$/.exec(pair ?? "") ?? [];
  if (user !== undefined && password !== undefined) return basic(user, password);
  const forms = 'user:password, or {"username": "…", "password": "…"}';
  throw new Refusal("config", `credential ${credential.name} must be ${forms}, for auth "basic"`);
}

export function oauthClient(credential: Credential): OAuthClient {
  const tokenUrl = requiredPart(credential, "tokenUrl");
  const id = requiredPart(credential, "clientId");
  const secret = requiredPart(credential, "clientSecret");
  const form = new URLSearchParams({ grant_type: "client_credentials" });
  for (const part of ["scope", "audience", "resource"]) {
    const value = optionalPart(credential, part);
    if (value !== undefined) form.set(part, value);
  }
  const clientAuth = optionalPart(credential, "clientAuth") ?? "basic";
  if (clientAuth === "basic") {
    // RFC 6749, section 2.3.1: both halves are form-encoded first.
    const encode = (text: string): string => new URLSearchParams({ "": text }).toString().slice(1);
    return { credential, tokenUrl, authorization: basic(encode(id), encode(secret)), form: form.toString() };
  }
  if (clientAuth !== "body") {
    throw new Refusal("config", `"clientAuth" of credential ${credential.name} must be "basic" or "body"`);
  }
  form.set("client_id", id);
  form.set("client_secret", secret);
  return { credential, tokenUrl, form: form.toString() };
}
