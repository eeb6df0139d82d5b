import type { Settings } from "../settings.ts";

/** Why a body of this size may not leave. */
export function sizeRefusal({ maxPayloadBytes }: Pick<Settings, "maxPayloadBytes">, bytes: number): string | undefined {
  if (bytes <= maxPayloadBytes) return undefined;
  const cause = `the body is ${bytes} bytes, over MEMQL_OUTBOUND_MAX_PAYLOAD_BYTES (${maxPayloadBytes})`;
  return `${cause}; send less, or raise the cap, then retry the row`;
}
