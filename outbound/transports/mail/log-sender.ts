import { writtenAddress } from "../../channels/route.ts";
import type { Logger } from "../../log.ts";
import type { Sender } from "./letter.ts";

/** For development. A subject or a file's name can tell as much as a body, so neither is logged. */
export function createLogSender(log: Logger): Sender {
  return {
    async send({ messageId, attachments }, { message }, mayWrite) {
      if (!mayWrite()) return { verdict: { kind: "unstarted" }, unreachable: false };
      const excerpt = "email logged and not delivered, because MEMQL_EMAIL_TRANSPORT is log";
      const to = writtenAddress(message.addressing);
      log.info({ id: message.id, to, messageId, bytes: message.body.length, attachments: attachments.length }, excerpt);
      return { verdict: { kind: "sent" }, unreachable: false, excerpt };
    },
    verify: async () => undefined,
    close: async () => undefined,
  };
}
