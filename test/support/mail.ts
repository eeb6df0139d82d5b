import { onTestFinished } from "vitest";
import { type Environment, readSettings } from "../../outbound/settings.ts";
import type { CourierOptions } from "../../outbound/transports/courier.ts";
import type { Message } from "../../outbound/transports/message.ts";
import { courierWith, direct } from "./courier.ts";

export const RECIPIENT = "ada@customer.example";
export const ALLOW_RECIPIENT = { MEMQL_OUTBOUND_EMAIL_ALLOWLIST: "customer.example" };

/** Every byte value, lone CR and LF, and a line that is only a dot. */
export const PDF = Buffer.concat([
  Buffer.from("%PDF-1.7\n\r\n.\r\n\r"),
  Buffer.from(Array.from({ length: 70_000 }, (_, index) => (index * 7) % 256)),
  Buffer.from("\n%%EOF"),
]);

export function attachment(name: string, content = PDF, contentType = "application/pdf") {
  return { name, contentType, base64: content.toString("base64") };
}

export function email(fields: Partial<Message> = {}, target = RECIPIENT) {
  return direct(target, { medium: "email", subject: "Your order", body: Buffer.from("It has shipped."), ...fields });
}

/** A courier set up from variables, as a node's is. */
export function courierFrom(env: Environment, options?: Partial<CourierOptions>) {
  const settings = readSettings(env);
  return courierWith({ ...settings, credentials: Object.fromEntries(settings.credentials) }, options);
}

/** The server, which is closed when the test ends. */
export async function running<Server extends { close(): Promise<void> }>(starting: Promise<Server>) {
  const server = await starting;
  onTestFinished(() => server.close());
  return server;
}
