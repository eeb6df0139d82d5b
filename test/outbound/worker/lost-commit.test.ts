import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { reached } from "../../support/outbox.ts";
import { postgres } from "../../support/stores.ts";
import { outcomesOf, sendingTo } from "./support.ts";

/** A way to the database that, once, passes on the commit of a transaction with this statement and drops its answer. */
async function losingTheAnswerTo(statement: string, dsn: string) {
  const url = new URL(dsn);
  const { hostname, port } = url;
  const proxy = { dsn, lost: 0 };
  const server = createServer((node) => {
    const database = connect(Number(port), hostname);
    let marked = false;
    let losing = false;
    node.on("data", (bytes) => {
      marked ||= bytes.includes(statement);
      if (marked && proxy.lost === 0 && bytes.includes("COMMIT\0")) losing = ++proxy.lost > 0;
      database.write(bytes);
    });
    database.on("data", (bytes) => (losing && bytes.includes("COMMIT\0") ? node.destroy() : node.write(bytes)));
    node.on("error", () => {}).on("close", () => database.destroy());
    database.on("error", () => {}).on("close", () => node.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  url.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  proxy.dsn = url.href;
  return proxy;
}

test.skipIf(!postgres).each([
  ["claim", "INSERT INTO memql_guards"],
  ["stamp", "INSERT INTO memql_outbound_log"],
])("when the answer to the commit of a %s is lost, a row is sent and stamped once", async (_, statement) => {
  const { outbox, peer, enqueue, show, counts, arrived } = await sendingTo(postgres, 200);
  const proxy = await losingTheAnswerTo(statement, outbox.database);
  const id = await enqueue("k");
  const node = await peer({ database: proxy.dsn });
  await node.start();
  await reached(outbox, id, "sent");
  await node.close();
  expect(proxy.lost).toBe(1);
  expect(arrived()).toEqual(["k"]);
  expect(outcomesOf(await show(id))).toEqual(["attempt sent"]);
  expect((await show(id)).attempts).toBe(1);
  expect(await counts()).toMatchObject({ pending: 0, sending: 0, sent: 1 });
});
