// What every peer does with a job, and bare undici with nothing stored: sign it and POST it, 64 at a time.
// `dispatch` is undici's fastest interface.
import { createHmac } from "node:crypto";
import { Pool } from "undici";

export const IN_FLIGHT = 64;

export function createSender(origin, secret) {
  const pool = new Pool(origin, { connections: IN_FLIGHT });
  const key = Buffer.from(secret.slice("whsec_".length), "base64");
  const sender = {
    sent: 0,
    send({ id, path, body }) {
      const timestamp = String(Math.floor(Date.now() / 1000));
      const signature = createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64");
      const headers = ["content-type", "application/json", "webhook-id", id, "webhook-timestamp", timestamp];
      headers.push("webhook-signature", `v1,${signature}`);
      return new Promise((resolve, reject) => {
        pool.dispatch(
          { method: "POST", path, headers, body },
          {
            onRequestStart() {},
            onResponseStart: (_, status) => status === 200 || reject(new Error(`HTTP ${status}`)),
            onResponseData() {},
            onResponseEnd: () => resolve(++sender.sent),
            onResponseError: (_, error) => reject(error),
          },
        );
      });
    },
    /** The pool keeps the total in flight at 64, however many batches are under way. */
    async sendAll(jobs) {
      let next = 0;
      const lane = async () => {
        while (next < jobs.length) await sender.send(jobs[next++]);
      };
      await Promise.all(Array.from({ length: Math.min(IN_FLIGHT, jobs.length) }, lane));
    },
  };
  return sender;
}
