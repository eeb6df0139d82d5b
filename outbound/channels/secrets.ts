import type { Settings } from "../settings.ts";

/** The members of a credential that are not secret. Any other member is taken to be. */
const PUBLIC_PARTS = new Set(
  "origins tokenUrl clientId clientAuth scope audience resource user username hostKey cert ca".split(" "),
);

/** Shorter pieces of a longer secret are ordinary words, such as "Bearer" or "api". */
const SHORTEST_PIECE = 8;

/** A secret and its pieces that are secret alone: each key of a list, a key without its prefix, a password after "user:". */
export function piecesOf(secret: string): string[] {
  if (secret.includes("-----BEGIN") || secret.includes("://")) return [secret];
  const words = secret.split(/[\s,]+/).map((word) => word.replace(/^wh(sec|sk)_/, ""));
  // Some services take their key as the user, with no password.
  const password = secret.slice(secret.indexOf(":") + 1) || secret.slice(0, -1);
  return [...new Set([secret, password, ...words.filter((word) => word.length >= SHORTEST_PIECE)])];
}

export function secretsOfParts(parts: Readonly<Record<string, unknown>>): string[] {
  const { username, password, hostKey } = parts;
  const basicLogin = typeof username === "string" && !hostKey ? piecesOf(`${username}:${password ?? ""}`) : [];
  const members = Object.entries(parts).flatMap(([part, value]) =>
    typeof value === "string" && !PUBLIC_PARTS.has(part) ? piecesOf(value) : [],
  );
  return [...new Set([...basicLogin, ...members])];
}

/** Errors and answers quote an address in pieces, and the secret may be in its host, its path or its query. */
export function secretsOfAddress(address: string): string[] {
  const url = URL.parse(address);
  if (!url) return [address];
  const { origin, hostname, host, pathname, search } = url;
  const pieces = [pathname + search, pathname, ...pathname.split("/"), ...url.searchParams.values()];
  const long = pieces.filter((piece) => piece.length >= SHORTEST_PIECE);
  return [...new Set([address, origin + pathname.replace(/\/$/, ""), host, hostname, url.password, ...long])];
}

export function secretsOfSettings({ webhookSigningSecrets, mail }: Settings): string[] {
  const password = mail?.transport === "smtp" ? mail.password : undefined;
  const clientSecret = mail?.transport === "graph" ? mail.clientSecret : undefined;
  return [...webhookSigningSecrets.flatMap(piecesOf), password, clientSecret].filter((secret) => secret !== undefined);
}
