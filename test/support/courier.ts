import { pino } from "pino";
import { onTestFinished } from "vitest";
import type { Channel, Connection } from "../../outbound/channels/channel.ts";
import { channelExtension, toChannel } from "../../outbound/channels/declaration.ts";
import { readSettings, type Settings } from "../../outbound/settings.ts";
import { type CourierOptions, createCourier } from "../../outbound/transports/courier.ts";
import type { Message } from "../../outbound/transports/message.ts";
import { startReceiver } from "./receiver.ts";

export type Overrides = Partial<Omit<Settings, "credentials">> & { credentials?: Record<string, string | object> };

export function settingsWith({ credentials = {}, ...overrides }: Overrides = {}): Settings {
  const texts = Object.entries(credentials).map(([name, value]): [string, string] => [
    name,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  return { ...readSettings({}), ...overrides, credentials: new Map(texts) };
}

/** A courier that is closed when the test ends. Its `send` allows the write unless told otherwise. */
export function courierWith(overrides: Overrides, options: Partial<CourierOptions> = {}) {
  const courier = createCourier(settingsWith(overrides), { log: pino({ level: "silent" }), ...options });
  onTestFinished(() => courier.close());
  return { ...courier, send: (message: Message, mayWrite = () => true) => courier.send(message, mayWrite) };
}

/** A receiver that is closed when the test ends. */
export const receiving: typeof startReceiver = async (...args) => {
  const receiver = await startReceiver(...args);
  onTestFinished(() => receiver.close());
  return receiver;
};

export function direct(target: string, fields: Partial<Message> = {}): Message {
  const addressing = { kind: "direct", target } as const;
  const body = Buffer.from('{"a":1}');
  return { id: "row-1", medium: "webhook", atMostOnce: false, addressing, body, timeoutMs: 20_000, ...fields };
}

type ChannelFields = Partial<Message> & { connection?: Partial<Connection>; idempotencyKey?: string };

/** A message on a channel that is declared with these keys, which must pass the check. */
export function onChannel(
  keys: Partial<Channel>,
  { connection, idempotencyKey = "key-1", ...fields }: ChannelFields = {},
) {
  const settings = { medium: "webhook", ...keys };
  const [problem] = channelExtension.check(settings);
  if (problem) throw new Error(problem.message);
  const source = { pack: "test", path: "test.memql", text: "" };
  const channel = toChannel({ keyword: "channel", name: "invoices", source, at: 0, settings });
  const saved = connection && { code: "acme", address: "", paused: false, ...connection };
  return direct("", {
    medium: channel.medium,
    atMostOnce: channel.delivery === "atMostOnce",
    addressing: { kind: "channel", channel, connection: saved, idempotencyKey },
    ...fields,
  });
}
