const SECRET_ADDRESS = "credential:";

/** Safe as the end of a variable's name and as a file's name. */
export function isCredentialName(name: string): boolean {
  return /^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$/.test(name);
}

/** `NAME` for the address `credential:NAME`. */
export function secretAddressName(address: string): string | undefined {
  return address.startsWith(SECRET_ADDRESS) ? address.slice(SECRET_ADDRESS.length) : undefined;
}

export const KEY_PLACEHOLDER = "{idempotencyKey}";

/** A gateway saying that it lost the answer. */
export const DEFAULT_DOUBT_STATUSES: readonly number[] = [502, 504, 520, 524];

/** The keys of a channel or a connection that name a credential. */
export const CREDENTIAL_KEYS = ["credential", "signingCredential", "tlsCredential"] as const;
