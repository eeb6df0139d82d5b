import { parseMailbox } from "../policy/email.ts";
import { parseSftpAddress } from "../policy/sftp.ts";
import { parseWebhookUrl } from "../policy/webhook.ts";
import type { Medium } from "../states.ts";
import type { Connection } from "./channel.ts";
import { CREDENTIAL_KEYS, isCredentialName, secretAddressName } from "./names.ts";

/** Worded to follow the key. The text is never quoted: it may be a secret that was pasted in place of its name. */
export function credentialNameProblem(name: string): string | undefined {
  if (isCredentialName(name) && !/^wh(sec|sk)_/.test(name)) return undefined;
  return "must be the name of a credential, such as TAX_TOKEN, and never its value";
}

/** Worded to follow the key, and never quoting the address. */
export function addressProblem(address: string, medium: Medium): string | undefined {
  const name = secretAddressName(address);
  if (name !== undefined) {
    return credentialNameProblem(name) && "must have the name of a credential after credential:, and never its value";
  }
  if (medium === "email") return parseMailbox(address) ? undefined : "is not one bare mailbox, such as ada@example.com";
  const parsed = medium === "sftp" ? parseSftpAddress(address) : parseWebhookUrl(address);
  if (typeof parsed === "string") return parsed;
  return /[{}]/.test(address) ? "must hold no placeholder; those go in the channel's path" : undefined;
}

/** A connection has no medium of its own; its address shows which channels can use it. */
export function mediumOf(address: string): Medium {
  if (/^sftp:/i.test(address)) return "sftp";
  return address.includes("@") && !address.includes(":") ? "email" : "webhook";
}

function labelProblem(label: string | undefined): string | undefined {
  if (label === undefined || (/^[^\p{Cc}]{1,200}$/u.test(label) && label === label.trim())) return undefined;
  return "must be 1 to 200 characters on one line, with no space at either end";
}

/** Why a connection cannot be saved, if it cannot. Policy is applied later, at each send, by the node that sends. */
export function checkConnection(connection: Connection): string | undefined {
  const { address, agentTag, concurrency = 1, ratePerSecond = 1 } = connection;
  const problems: [key: keyof Connection, problem: string | false | undefined][] = [
    ["code", labelProblem(connection.code)],
    ["address", addressProblem(address, mediumOf(address))],
    ...CREDENTIAL_KEYS.map((key): [keyof Connection, string | undefined] => {
      const name = connection[key];
      return [key, name === undefined ? undefined : credentialNameProblem(name)];
    }),
    ["tlsCredential", connection.tlsCredential !== undefined && /^http:/i.test(address) && "needs an https address"],
    ["agentTag", labelProblem(agentTag) ?? (/[\s,=]/.test(agentTag ?? "") && 'must hold no space, "," or "="')],
    ["concurrency", !(Number.isInteger(concurrency) && concurrency >= 1) && "must be a whole number from 1"],
    ["ratePerSecond", !(ratePerSecond > 0) && "must be above 0; to stop sending, pause the connection"],
  ];
  const found = problems.find(([, problem]) => problem);
  return found && `the connection's ${found[0]} ${found[1]}`;
}
