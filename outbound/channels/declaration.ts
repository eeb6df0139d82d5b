import type { Extension, ExtensionDeclaration } from "../../dsl/program.ts";
import { isMap, type Value } from "../../dsl/values.ts";
import { DELIVERIES, MEDIA, type Medium } from "../states.ts";
import type { Channel } from "./channel.ts";
import { addressProblem, credentialNameProblem } from "./connection.ts";
import { headerNameProblem, headersProblem, headerValueProblem } from "./header-rules.ts";
import { DEFAULT_DOUBT_STATUSES, KEY_PLACEHOLDER } from "./names.ts";

type Settings = Readonly<Record<string, Value>>;
type Key = Exclude<keyof Channel, "name">;
type Problem = { key?: string; message: string };

/** What is wrong with a value, worded to follow its key. */
type Rule = (value: Value, medium: Medium) => string | undefined;

const oneOf =
  (...choices: readonly string[]): Rule =>
  (value) =>
    choices.some((choice) => choice === value) ? undefined : `must be one of "${choices.join('", "')}"`;

const text =
  (rule: (value: string, medium: Medium) => string | undefined): Rule =>
  (value, medium) =>
    typeof value === "string" && value !== "" ? rule(value, medium) : "must be a string that is not empty";

const statuses =
  (admits: (status: number) => boolean, range: string): Rule =>
  (value) =>
    Array.isArray(value) && value.every((status) => Number.isInteger(status) && admits(Number(status)))
      ? undefined
      : `must be a list of HTTP statuses ${range}`;

const isFailure = (status: number): boolean => status >= 300 && status <= 599;

/** A refused login or a busy server says nothing of whether the message arrived. */
const canMeanNotFound = (status: number): boolean =>
  status === 204 || (status >= 400 && status <= 499 && ![401, 403, 407, 408, 429].includes(status));

function pathProblem(path: string, medium: Medium): string | undefined {
  const literal = path.replaceAll(KEY_PLACEHOLDER, "key");
  if (/[{}]/.test(literal)) return `has a placeholder other than ${KEY_PLACEHOLDER}, which is the only one`;
  if (/(^|\/)\.\.?($|[/?])|[\\\p{Cc}]/u.test(literal)) return 'must not hold ".", ".." or a backslash as a step';
  if (medium === "sftp") {
    if (path.includes(KEY_PLACEHOLDER) && !path.endsWith("/")) return undefined;
    return `must name a file with ${KEY_PLACEHOLDER} in it, since a file is never overwritten`;
  }
  return /^\/[^#\s]*$/.test(path) ? undefined : 'must start with "/" and hold no "#" or space; it follows the address';
}

function statusPathProblem(path: string, medium: Medium): string | undefined {
  if (path.includes(KEY_PLACEHOLDER)) return pathProblem(path, medium);
  return `must hold ${KEY_PLACEHOLDER}, or the answer would not be about one row`;
}

function fieldPathProblem(path: string): string | undefined {
  return /^[^.[\]]+(\.[^.[\]]+)*$/.test(path) && !path.startsWith("$.")
    ? undefined
    : 'must be a path into the JSON answer, such as "data.id" or "items.0.id"';
}

function statusSentProblem(value: Value): string | undefined {
  const isScalar = (item: Value): boolean => ["string", "number", "boolean"].includes(typeof item);
  const isCondition = ([path, wanted]: [string, Value]): boolean =>
    !fieldPathProblem(path) && Array.isArray(wanted) && wanted.length > 0 && wanted.every(isScalar);
  if (isMap(value) && Object.entries(value).every(isCondition)) return undefined;
  return 'must map paths in the JSON answer to lists of values, such as { "data.state": ["accepted"] }';
}

const RULES: Record<Key, Rule> = {
  medium: oneOf(...MEDIA),
  delivery: oneOf(...DELIVERIES),
  address: text(addressProblem),
  path: text(pathProblem),
  method: oneOf("POST", "PUT", "PATCH", "DELETE"),
  contentType: text(headerValueProblem),
  headers: headersProblem,
  auth: oneOf("none", "bearer", "basic", "header", "oauth2"),
  authHeader: text(headerNameProblem),
  credential: text(credentialNameProblem),
  tlsCredential: text(credentialNameProblem),
  signing: oneOf("none", "standardWebhooks", "hmacSha256"),
  signatureHeader: text(headerNameProblem),
  signingCredential: text(credentialNameProblem),
  acceptStatuses: statuses(isFailure, "from 300 to 599, such as [409]; every 2xx is accepted already"),
  doubtStatuses: statuses(isFailure, "from 300 to 599, such as [502, 504]"),
  externalId: text(fieldPathProblem),
  statusPath: text(statusPathProblem),
  statusSent: statusSentProblem,
  notFoundStatuses: statuses(canMeanNotFound, "such as [404]: 204, or a 4xx other than 401, 403, 407, 408 and 429"),
  timeoutSeconds: (value) =>
    typeof value === "number" && value > 0 && value <= 3600 ? undefined : "must be a number above 0, up to 3600",
  maxAttempts: (value) => (Number.isInteger(value) && Number(value) >= 1 ? undefined : "must be a whole number from 1"),
  autoAcknowledge: (value) => (typeof value === "boolean" ? undefined : "must be true or false"),
};

const KEYS = Object.keys(RULES) as Key[];
const COMMON_KEYS: Key[] = ["medium", "delivery", "address", "timeoutSeconds", "maxAttempts", "autoAcknowledge"];
const KEYS_BY_MEDIUM: Record<Medium, Key[]> = {
  webhook: KEYS,
  email: COMMON_KEYS,
  sftp: [...COMMON_KEYS, "path", "credential"],
};

function withDefaults(name: string, settings: Settings): Channel {
  const given = Object.fromEntries(Object.entries(settings).filter(([, value]) => value != null));
  return {
    name,
    medium: "webhook",
    delivery: "atMostOnce",
    method: "POST",
    contentType: "application/json",
    headers: {},
    auth: "none",
    signing: "none",
    acceptStatuses: [],
    doubtStatuses: [...DEFAULT_DOUBT_STATUSES],
    notFoundStatuses: [],
    autoAcknowledge: false,
    ...given,
  };
}

/** Keys of a webhook channel that are right alone and wrong together. */
function combinationProblems(channel: Channel): Problem[] {
  const { auth, authHeader, signing, signatureHeader, statusPath, statusSent } = channel;
  const named = [auth === "header" ? authHeader : auth !== "none" && "Authorization", signatureHeader];
  const headers = [...named, ...Object.keys(channel.headers)].flatMap((name) => (name ? [name.toLowerCase()] : []));
  const twice = headers.find((name, index) => headers.indexOf(name) !== index);
  const both = channel.acceptStatuses.find((status) => channel.doubtStatuses.includes(status));
  const cases: [wrong: unknown, key: Key, problem: string][] = [
    [auth === "header" && !authHeader, "auth", 'is "header", so add authHeader, such as "X-Api-Key"'],
    [auth !== "header" && authHeader, "authHeader", 'is used only with auth: "header"'],
    [
      auth === "none" && channel.credential,
      "credential",
      'is never sent without auth; add one, such as auth: "bearer"',
    ],
    [signing === "hmacSha256" && !signatureHeader, "signing", 'is "hmacSha256", so add signatureHeader'],
    [signing !== "hmacSha256" && signatureHeader, "signatureHeader", 'is used only with signing: "hmacSha256"'],
    [signing === "none" && channel.signingCredential, "signingCredential", "signs nothing without signing; add it"],
    [statusPath && !statusSent, "statusPath", "needs statusSent, which says what answer means that the row arrived"],
    [!statusPath && statusSent, "statusSent", "needs statusPath, which says where to ask"],
    [!statusPath && channel.notFoundStatuses.length, "notFoundStatuses", "needs statusPath, which says where to ask"],
    [statusPath && channel.delivery === "atLeastOnce", "statusPath", "is never asked: an atLeastOnce row is resent"],
    [channel.tlsCredential && /^http:/i.test(channel.address ?? ""), "tlsCredential", "needs an https address"],
    [both, "acceptStatuses", `has ${both}, which is also in doubtStatuses; keep it in one`],
    [twice, signatureHeader?.toLowerCase() === twice ? "signatureHeader" : "headers", `sets ${twice} a second time`],
  ];
  return cases.filter(([wrong]) => wrong).map(([, key, problem]) => ({ key, message: `${key} ${problem}` }));
}

function check(settings: Settings): Problem[] {
  if (settings.medium == null) return [{ message: 'a channel needs a medium: "webhook", "email" or "sftp"' }];
  const medium = MEDIA.find((known) => known === settings.medium);
  if (!medium) return [{ key: "medium", message: `medium ${RULES.medium(settings.medium, "webhook")}` }];
  const problems = KEYS.filter((key) => settings[key] != null).flatMap((key) => {
    const problem = KEYS_BY_MEDIUM[medium].includes(key)
      ? RULES[key](settings[key], medium)
      : `has no meaning for the medium "${medium}"; remove it`;
    return problem ? [{ key, message: `${key} ${problem}` }] : [];
  });
  return problems.length > 0 || medium !== "webhook" ? problems : combinationProblems(withDefaults("", settings));
}

export const channelExtension: Extension = { keyword: "channel", keys: KEYS, check };

/** For a declaration that has passed `channelExtension.check`. */
export function toChannel(declaration: ExtensionDeclaration): Channel {
  return withDefaults(declaration.name, declaration.settings);
}
