/** The platform's calls that the DSL cannot say, as the checker sees them. */
import type { Field, FieldType, NativeSignature } from "../../dsl/index.ts";
import { RESOLUTIONS, STATUSES } from "../states.ts";

export const LONGEST_NOTE = 2000;

const STRING: FieldType = { kind: "string" };
const oneOf = (values: readonly string[]): FieldType => ({ kind: "enum", values: [...values] });
const required = (name: string, type: FieldType = STRING): Field => ({ name, type, required: true });
const optional = (name: string, type: FieldType = STRING): Field => ({ name, type, required: false });

const RECEIPT = [required("id"), required("status", oneOf(STATUSES))];
const CONNECTION = [
  required("code"),
  { ...required("address"), maxLength: 8192 },
  optional("credential"),
  optional("signingCredential"),
  optional("tlsCredential"),
  optional("agentTag"),
  optional("concurrency", { kind: "int" }),
  optional("ratePerSecond", { kind: "float" }),
  optional("paused", { kind: "bool" }),
];

function native(name: string, description: string, args: Field[], more?: Partial<NativeSignature>): NativeSignature {
  return { kind: "native", acts: "mutation", name, description, args, returns: RECEIPT, operatorOnly: false, ...more };
}

export const SIGNATURES = {
  enqueue: native(
    "enqueueOutbound",
    "Enqueues a message on a channel. The same key with the same content gives the existing row and sends nothing more.",
    [
      required("channel"),
      { ...required("idempotencyKey"), minLength: 1 },
      required("body"),
      // A blank code is a caller's mistake, and must not send the row to the channel's own address.
      { ...optional("connection"), minLength: 1 },
      optional("subject"),
      optional("htmlBody"),
      optional("attachments", { kind: "list", item: { kind: "object" } }),
      optional("requestedBy"),
      optional("orderKey"),
      optional("notBefore", { kind: "datetime" }),
      optional("expiresAt", { kind: "datetime" }),
    ],
    { references: { channel: "channel" } },
  ),
  updateStatus: native(
    "updateOutboundRequestStatus",
    "Requeues a failed, retrying or cancelled row with a fresh budget of attempts, or cancels a waiting one.",
    [required("requestId"), required("status", oneOf(["pending", "cancelled"]))],
  ),
  acknowledge: native(
    "acknowledgeOutbound",
    "Takes a completed channel row off takeCompletedOutbound. Fails if the row no longer has the given status.",
    [required("requestId"), optional("status", oneOf(STATUSES))],
  ),
  resolve: native(
    "resolveOutbound",
    "Settles a row that is in doubt. notSent sends it again.",
    [required("requestId"), required("outcome", oneOf(RESOLUTIONS)), { ...optional("note"), maxLength: LONGEST_NOTE }],
    { operatorOnly: true },
  ),
  saveConnection: native(
    "saveOutboundConnection",
    "Creates or replaces the connection with this code. What is left out is cleared.",
    CONNECTION,
    { operatorOnly: true, returns: CONNECTION },
  ),
};
