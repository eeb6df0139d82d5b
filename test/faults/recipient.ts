/** A receiver that fails, hangs and resets, and keeps its own account of what it took. */
import { receiving } from "../support/courier.ts";
import type { Reply } from "../support/receiver.ts";

export interface Arrival {
  /** A direct row's id, or an idempotency key. */
  name: string;
  atMostOnce: boolean;
  /** False if it was refused. A request that hangs or is reset has been taken: only its answer is lost. */
  taken: boolean;
}

const TROUBLES: [share: number, reply: Reply][] = [
  [0.03, 503],
  [0.002, 400],
  [0.002, "hang"],
  [0.006, "reset"],
];

function pick(dice: number): Reply {
  let bound = 0;
  for (const [share, reply] of TROUBLES) {
    bound += share;
    if (dice < bound) return reply;
  }
  return 200;
}

export async function startRecipient(random: () => number) {
  const arrivals: Arrival[] = [];
  const taken = new Set<string>();
  const receiver = await receiving(({ method, url, headers }) => {
    receiver.requests.length = 0;
    if (method === "GET") return { body: { state: taken.has(url.replace("/filings/", "")) ? "taken" : "unknown" } };
    const atMostOnce = url === "/filings";
    const name = String(headers[atMostOnce ? "idempotency-key" : "x-memql-outbound-id"]);
    const reply = pick(random());
    const refused = reply === 503 || reply === 400;
    arrivals.push({ name, atMostOnce, taken: !refused });
    if (!refused) taken.add(name);
    return reply;
  });
  return { url: receiver.url, arrivals, taken };
}
