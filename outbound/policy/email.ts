import { domainToASCII } from "node:url";
import { Refusal } from "./refusal.ts";

export interface Mailbox {
  /** Exactly as it was written. */
  local: string;
  /** Lower-case ASCII. */
  domain: string;
}

/** Without `%`, `!`, quotes and the `=?` of an encoded word: each can make a relay deliver to another domain. */
const ATOM = /^(?!.*=\?)[\p{L}\p{M}\p{N}#$&'*+/=?^_`{|}~-]+$/u;
const LABEL = /^(?!-)[a-z\d-]{1,63}(?<!-)$/;
const LONGEST_ADDRESS = 254;
const LONGEST_LOCAL_PART = 64;

function parseDomain(text: string): string | undefined {
  // domainToASCII reads its input as a URL's host: it would decode `%2e`, and stop at `/` or `#`.
  if (/[^\P{ASCII}a-zA-Z\d.-]/u.test(text)) return undefined;
  const domain = domainToASCII(text);
  return domain.split(".").every((label) => LABEL.test(label)) && !/(^|\.)\d+$/.test(domain) ? domain : undefined;
}

/** `parseMailbox("A+b@Bücher.example")` is `{ local: "A+b", domain: "xn--bcher-kva.example" }`. */
export function parseMailbox(text: string): Mailbox | undefined {
  const at = text.indexOf("@");
  if (at < 0 || text.length > LONGEST_ADDRESS) return undefined;
  const local = text.slice(0, at);
  const domain = parseDomain(text.slice(at + 1));
  const plain = Buffer.byteLength(local) <= LONGEST_LOCAL_PART && local.split(".").every((atom) => ATOM.test(atom));
  return plain && domain !== undefined ? { local, domain } : undefined;
}

export function formatMailbox({ local, domain }: Mailbox): string {
  return `${local}@${domain}`;
}

/** Only ASCII letters fold: `toLowerCase` would turn the Kelvin sign into a `k`, which is someone else's mailbox. */
function foldCase(mailbox: Mailbox): string {
  return formatMailbox(mailbox).replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

function parseEntry(entry: string): string | undefined {
  if (entry === "*") return entry;
  const mailbox = parseMailbox(entry);
  return mailbox ? foldCase(mailbox) : parseDomain(entry.replace(/^@|\.$/g, ""));
}

export function checkEmailEntry(entry: string): string | undefined {
  if (parseEntry(entry) !== undefined) return undefined;
  return `(${entry}) is not a domain (example.com, which admits its subdomains too), one address or *; separate entries with commas`;
}

/** Gives the envelope's one recipient, or throws a `Refusal`. */
export type EmailPolicy = (target: string) => string;

export function createEmailPolicy(allowlist: readonly string[]): EmailPolicy {
  const entries = new Set(allowlist.map(parseEntry));
  return (target) => {
    const mailbox = parseMailbox(target);
    if (!mailbox) {
      // Quoted whole or not at all: the redactor would not know the first part of a secret address.
      const shown = target.length > LONGEST_ADDRESS ? `of ${target.length} characters` : JSON.stringify(target);
      throw new Refusal(
        "policy",
        `target ${shown} is not one bare mailbox; write it like ada@example.com, with no name, list, quotes, % or !`,
      );
    }
    const labels = mailbox.domain.split(".");
    const admitting = ["*", foldCase(mailbox), ...labels.map((_, index) => labels.slice(index).join("."))];
    if (admitting.some((entry) => entries.has(entry))) return formatMailbox(mailbox);
    throw new Refusal(
      "policy",
      `target ${target} is not under MEMQL_OUTBOUND_EMAIL_ALLOWLIST; add its domain or the address, then retry the row`,
    );
  };
}
