import type { Message } from "../../outbound/transports/message.ts";
import { onChannel } from "./courier.ts";
import { courierFrom } from "./mail.ts";

export const PAYMENTS = Buffer.from("\uFEFFiban;amount\r\nDE02120300000000202051;1200.00\n\0");

interface Server {
  address: string;
  credential: object;
  env: Record<string, string>;
}

/** A courier for the server, with these parts of its credential and these variables replaced. */
export function sftpCourier(server: Server, parts = {}, variables = {}) {
  const credential = JSON.stringify({ ...server.credential, ...parts });
  const courier = courierFrom({ ...server.env, MEMQL_OUTBOUND_CREDENTIAL_BANK: credential, ...variables });
  const file = ({
    address = server.address,
    ...fields
  }: Partial<Message> & { address?: string; idempotencyKey?: string } = {}) =>
    onChannel(
      { medium: "sftp", address, path: "/pay-{idempotencyKey}.csv", credential: "BANK" },
      { body: PAYMENTS, ...fields },
    );
  return {
    send: (fields?: Parameters<typeof file>[0], mayWrite?: () => boolean) => courier.send(file(fields), mayWrite),
    ask: () => courier.ask(file(), courier.addressHash(file().addressing) ?? ""),
  };
}
