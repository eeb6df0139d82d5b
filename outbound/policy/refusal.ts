import type { Verdict } from "../transports/message.ts";

/** Thrown when no retry can help and nothing was written: the row fails at once, with this class and message. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly errorClass: "policy" | "config";

  constructor(errorClass: "policy" | "config", message: string) {
    super(message);
    this.errorClass = errorClass;
  }

  get verdict(): Verdict {
    return { kind: "failed", errorClass: this.errorClass, error: this.message };
  }
}
