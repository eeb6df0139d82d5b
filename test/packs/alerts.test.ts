import { describe, expect, test } from "vitest";
import { channelText, examplePack } from "../support/channels.ts";
import { receiving } from "../support/courier.ts";
import { outboxOn, webhook } from "../support/outbox.ts";
import { stores } from "../support/stores.ts";

describe.each(stores)("$name", (store) => {
  async function setUp(shopReply, chatReply = 200) {
    const [shop, chat] = [await receiving(shopReply), await receiving(chatReply)];
    const outbox = await outboxOn(store, {
      packs: { ...examplePack("alerts"), "app/app.memql": channelText("invoices", { address: shop.url }) },
      env: {
        MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: `${shop.url},${chat.url}`,
        MEMQL_OUTBOUND_CREDENTIAL_CHAT_URL: `${chat.url}/hooks/s3cretpath`,
      },
    });
    const stage = (id) => outbox.call("stageOutboundRequest", webhook(id, shop.url));
    return { chat, outbox, stage, alerts: () => chat.requests.map(({ body }) => JSON.parse(String(body)).text) };
  }

  test("each failure is posted once to the secret URL, as plain text, and a success is not", async () => {
    const { chat, outbox, stage, alerts } = await setUp(({ body }) => (body.includes("fine") ? 200 : 410));
    await stage("fine");
    await stage("<!channel>");
    await outbox.drain();
    expect(alerts()).toEqual([expect.stringMatching(/^Delivery &lt;!channel&gt; failed: .*HTTP 410/)]);
    expect(chat.requests[0].url).toBe("/hooks/s3cretpath");
    const [{ id }] = (await outbox.operations.list({ channel: "chatAlerts" })).items;
    expect((await outbox.operations.show(id)).attemptLog).toMatchObject([{ target: "credential:CHAT_URL" }]);

    await outbox.operations.retry({ ids: ["<!channel>"] });
    await outbox.drain();
    expect(alerts()).toHaveLength(2);
  });

  test("a row in doubt is posted too", async () => {
    const { outbox, alerts } = await setUp("reset");
    const { id } = await outbox.call("enqueueOutbound", { channel: "invoices", idempotencyKey: "1", body: "{}" });
    await outbox.drain();
    expect(alerts()).toEqual([expect.stringContaining(`${id} is in doubt`)]);
  });

  test("an alert that fails raises no other", async () => {
    const { outbox, stage, alerts } = await setUp(410, 404);
    await stage("a");
    await outbox.drain();
    expect(alerts()).toHaveLength(1);
    expect((await outbox.operations.status()).counts).toMatchObject({ failed: 2, pending: 0 });
  });
});
