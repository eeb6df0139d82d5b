/** Lists of headers here are flat, with names and values in turn, which is what undici takes fastest. */
import type { Channel } from "../../channels/channel.ts";
import { DEDUPE_HEADER, headerValue, ID_HEADER } from "../headers.ts";
import type { Message } from "../message.ts";
import { MASK } from "../redaction.ts";

export const USER_AGENT = "memql-outbound";

export function baseHeaders(message: Message, channel?: Channel): string[] {
  const headers = [ID_HEADER, headerValue(message.id)];
  if (message.dedupeKey) headers.push(DEDUPE_HEADER, headerValue(message.dedupeKey));
  const own = channel ? Object.entries(channel.headers) : [];
  if (!own.some(([name]) => name.toLowerCase() === "user-agent")) headers.push("User-Agent", USER_AGENT);
  for (const [name, value] of own) headers.push(name, value);
  return headers;
}

/** For the attempt log. A signature is masked too: with the body, it would let a reader replay the request. */
export function shownHeaders(headers: readonly string[], channel?: Channel): Record<string, string> {
  const shown: Record<string, string> = {};
  for (let index = 0; index < headers.length; index += 2) {
    const name = headers[index] ?? "";
    const secret =
      name === "webhook-signature" ||
      name === "Authorization" ||
      name === channel?.authHeader ||
      name === channel?.signatureHeader;
    shown[name] = secret ? MASK : (headers[index + 1] ?? "");
  }
  return shown;
}
