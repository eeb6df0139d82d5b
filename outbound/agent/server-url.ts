import ipaddr from "ipaddr.js";
import { MemqlError } from "../../dsl/errors.ts";
import { withoutBrackets } from "../policy/addresses.ts";

function isLoopback(hostname: string): boolean {
  const host = withoutBrackets(hostname);
  return host === "localhost" || (ipaddr.isValid(host) && ipaddr.parse(host).range() === "loopback");
}

function problemOf(url: URL | null): string | undefined {
  if (url?.protocol !== "https:" && url?.protocol !== "http:")
    return "is not a URL such as https://outbound.example.com";
  if (url.username || url.password) return "holds user:pass@; the token goes in MEMQL_AGENT_TOKEN";
  if (url.search || url.hash) return "has a query or a fragment; give only the address that the node is served under";
  if (url.protocol === "https:" || isLoopback(url.hostname)) return undefined;
  return "is plain http, which would show the token and the rows to the network; use https";
}

/** The node's address with no slash at its end. A refusal never quotes the text, which may hold a password. */
export function parseServerUrl(text: string): string {
  const url = URL.parse(text);
  const problem = problemOf(url);
  if (!url || problem !== undefined) throw new MemqlError("invalidSetting", `--server ${problem}`);
  return url.origin + url.pathname.replace(/\/+$/, "");
}
