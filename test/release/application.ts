/** Compiled and run beside the installed package, with the types of the pack that `init` writes. */
import { type Outbox, open } from "memql-outbound";

/** Never called. The compiler fails if it accepts any of these. */
export async function mistakes(outbox: Outbox): Promise<void> {
  // @ts-expect-error: no such name
  await outbox.call("gret", { name: "Grace" });
  // @ts-expect-error: the name is text
  await outbox.call("greet", { name: 1 });
  // @ts-expect-error: the name is required
  await outbox.call("greet", {});
  // @ts-expect-error: no such field in the result
  (await outbox.call("greet", { name: "Grace" })).nmae;
}

const outbox = await open();
const greeting = await outbox.call("greet", { name: "Grace" });
await outbox.drain();
await outbox.close();
console.log(greeting.name.toUpperCase());
