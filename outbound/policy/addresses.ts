import { lookup as systemLookup } from "node:dns/promises";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { Refusal } from "./refusal.ts";

/** The addresses that a host may have: `private` also admits public ones, and `privateOnly` is an agent's plain http. */
export type Reach = "public" | "private" | "privateOnly";

export type AddressKind = "public" | "private" | "metadata" | "unusable";

export type Resolve = (host: string) => Promise<{ address: string; family: number }[]>;

/** Where clouds hand out machine credentials. All of IPv4 link-local is included, since several live there. */
const METADATA = [
  "169.254.0.0/16",
  "168.63.129.16/32",
  "100.100.100.200/32",
  "192.0.0.192/32",
  "fd00:ec2::/32",
  "fd20:ce::254/128",
  "fd00:c1::a9fe:a9fe/128",
  "fd00:a9fe:a9fe::1/128",
  "fd00:42::42/128",
  "fe80::a9fe:a9fe/128",
].map((range) => ipaddr.parseCIDR(range));

const PRIVATE_RANGES = new Set(["loopback", "private", "carrierGradeNat", "uniqueLocal", "linkLocal"]);
/** Set aside for benchmarks, and handed out by container runtimes and VPNs. */
const BENCHMARKING = ipaddr.parseCIDR("198.18.0.0/15");
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");

type Address = ipaddr.IPv4 | ipaddr.IPv6;

function within(address: Address, range: [Address, number]): boolean {
  return address.kind() === range[0].kind() && address.match(range);
}

/** An IPv4-mapped or NAT64 address leads to the IPv4 address in its last four bytes. */
function unwrap(text: string): Address {
  const address = ipaddr.process(text);
  return within(address, NAT64) ? ipaddr.fromByteArray(address.toByteArray().slice(12)) : address;
}

export function classifyAddress(text: string): AddressKind {
  if (!isIP(text) || !ipaddr.isValid(text)) return "unusable";
  const address = unwrap(text);
  if (METADATA.some((range) => within(address, range))) return "metadata";
  const range = address.range();
  if (PRIVATE_RANGES.has(range) || within(address, BENCHMARKING)) return "private";
  // ipaddr.js calls unassigned IPv6 space unicast.
  return range === "unicast" && (address.kind() === "ipv4" || within(address, GLOBAL_IPV6)) ? "public" : "unusable";
}

/** `[::1]` gives `::1`. */
export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}

/** As a URL holds it: `::1` gives `[::1]`. */
export function withBrackets(host: string): string {
  return isIP(host) === 6 ? `[${host}]` : host;
}

/** One spelling for each host: `[::1]` gives `::1`, and `Bücher.Example.` gives `xn--bcher-kva.example`. */
export function canonicalHost(host: string): string {
  const url = URL.parse(`http://${withBrackets(host)}`);
  return withoutBrackets(url?.hostname ?? host.toLowerCase()).replace(/\.$/, "");
}

/** `private` for a host that `privateHosts` names, and otherwise `public`. */
export function reachOf(host: string, privateHosts: readonly string[]): Reach {
  const wanted = canonicalHost(host);
  return privateHosts.some((named) => canonicalHost(named) === wanted) ? "private" : "public";
}

/** Why `host` may not be dialled at `address`, if it may not. */
export function reachProblem(host: string, address: string, reach: Reach): string | undefined {
  const subject = host === address ? address : `${host} resolves to ${address}, which`;
  switch (classifyAddress(address)) {
    case "metadata":
      return `${subject} is a link-local or cloud metadata address; no setting admits it`;
    case "unusable":
      return `${subject} is a reserved address; no setting admits it`;
    case "private":
      if (reach !== "public") return undefined;
      return `${subject} is a private address; add the host to MEMQL_OUTBOUND_PRIVATE_HOSTS if it is yours, then retry the row`;
    case "public":
      return reach === "privateOnly"
        ? `${subject} is a public address, where plain http is refused; use https`
        : undefined;
  }
}

/** `reachProblem` for a host that is an IP literal. Sockets skip `lookup` for those, so check them with this. */
export function literalProblem(host: string, reach: Reach): string | undefined {
  const literal = canonicalHost(host);
  return isIP(literal) ? reachProblem(literal, literal, reach) : undefined;
}

export const resolveBySystem: Resolve = (host) => systemLookup(host, { all: true });

/** The addresses of a name or a literal. Rejects with a `Refusal` if any is out of reach. Dial these, never the name. */
export async function resolveGuarded(host: string, reach: Reach, resolve = resolveBySystem): ReturnType<Resolve> {
  const literal = canonicalHost(host);
  const family = isIP(literal);
  const answers = family ? [{ address: literal, family }] : await resolve(host);
  for (const { address } of answers) {
    const problem = reachProblem(literal, address, reach);
    if (problem) throw new Refusal("policy", problem);
  }
  return answers;
}

/** `resolveGuarded` as the `lookup` option of a socket, which then dials only the addresses that were checked. */
export function guardedLookup(reach: Reach, resolve?: Resolve): LookupFunction {
  return (host, options, callback) => {
    resolveGuarded(host, reach, resolve).then(
      (answers) =>
        options.all ? callback(null, answers) : callback(null, answers[0]?.address ?? "", answers[0]?.family),
      (error: Error) => callback(error, ""),
    );
  };
}
