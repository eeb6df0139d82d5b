import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { examplePack } from "../support/channels.ts";
import { receiving } from "../support/courier.ts";
import { outboxOn } from "../support/outbox.ts";
import { folderWith, stores } from "../support/stores.ts";
import { isSignedWith, newSigningKey } from "../support/tax-authority.ts";

describe.each(stores)("$name", (store) => {
  async function setUp(...replies) {
    const endpoints = await Promise.all(replies.map((reply) => receiving(reply)));
    const folder = folderWith();
    const outbox = await outboxOn(store, {
      packs: examplePack("fanout"),
      env: {
        MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: endpoints.map(({ url }) => url).join(),
        MEMQL_OUTBOUND_CREDENTIALS_DIR: folder,
      },
    });
    await outbox.start();

    async function onboard(customer, { url }, eventType = "product.updated") {
      const key = newSigningKey();
      writeFileSync(join(folder, customer), JSON.stringify({ value: key, origins: [url] }));
      await outbox.call("saveOutboundConnection", {
        code: customer,
        address: `${url}/events`,
        signingCredential: customer,
      });
      await outbox.call("subscribeCustomer", { customer, eventType });
      return key;
    }
    const publish = (eventId) =>
      outbox.call("publishEvent", { eventId, eventType: "product.updated", data: { sku: 7 } });
    return { endpoints, outbox, onboard, publish };
  }

  const eventsAt = ({ requests }) => requests.map(({ body }) => JSON.parse(String(body)).id).sort();

  test("each subscriber gets an event once, under its own key, and a new one needs no restart", async () => {
    const { endpoints, outbox, onboard, publish } = await setUp(200, 200, 200);
    const [acme, globex, initech] = endpoints;
    const keys = [await onboard("acme", acme)];
    await onboard("initech", initech, "order.paid");
    expect([await publish("e1"), await publish("e1")]).toEqual([1, 1]);
    await acme.waitFor(1);

    keys.push(await onboard("globex", globex));
    expect(await publish("e2")).toBe(2);
    await outbox.call("subscribeCustomer", { customer: "acme", eventType: "product.updated", active: false });
    await publish("e3");
    await outbox.drain();

    expect(endpoints.map(eventsAt)).toEqual([["e1", "e2"], ["e2", "e3"], []]);
    expect(String(acme.requests[0].body)).toBe('{"id":"e1","type":"product.updated","data":{"sku":7}}');
    expect([acme, globex].map(({ requests }) => keys.map((key) => isSignedWith(key, requests[1])))).toEqual([
      [true, false],
      [false, true],
    ]);
  });

  test("a customer whose endpoint hangs holds up no other", async () => {
    const { endpoints, outbox, onboard, publish } = await setUp("hang", 200);
    const [hanging, healthy] = endpoints;
    await onboard("hanging", hanging);
    await onboard("healthy", healthy);
    await Promise.all(Array.from({ length: 100 }, (_, index) => publish(`e${index}`)));
    await healthy.waitFor(100);
    expect((await outbox.operations.list({ errorClass: "transient" })).items).toEqual([]);
    expect(new Set(eventsAt(healthy)).size).toBe(100);
    hanging.script = 200;
    for (const socket of hanging.sockets) socket.destroy();
  });
});
