import { describe, expect, test } from "vitest";
import { examplePack } from "../support/channels.ts";
import { running } from "../support/mail.ts";
import { eventually, outboxOn } from "../support/outbox.ts";
import { stores } from "../support/stores.ts";
import { newSigningKey, startTaxAuthority } from "../support/tax-authority.ts";

describe.each(stores)("$name", (store) => {
  async function setUp(env = {}) {
    const authority = await running(startTaxAuthority());
    const outbox = await outboxOn(store, {
      packs: examplePack("einvoice"),
      env: {
        MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: authority.url,
        MEMQL_OUTBOUND_CREDENTIAL_TAX_TOKEN: authority.token,
        MEMQL_OUTBOUND_CREDENTIAL_TAX_SIGNING: authority.signingKey,
        ...env,
      },
    });
    const credentials = { credential: "TAX_TOKEN", signingCredential: "TAX_SIGNING" };
    await outbox.call("saveOutboundConnection", { code: "taxAuthority", address: authority.url, ...credentials });
    const issue = (number, totalCents = 12_500) => outbox.call("issueInvoice", { number, buyer: "Acme", totalCents });
    const invoice = async (number) => (await outbox.call("invoiceByNumber", { number }))[0];
    return { authority, outbox, issue, invoice };
  }

  test("each invoice is submitted once, and gets the authority's id", async () => {
    const { authority, outbox, issue, invoice } = await setUp();
    const numbers = Array.from({ length: 120 }, (_, index) => `2026/${index}`);
    await Promise.all([...numbers, ...numbers].map((number) => issue(number)));
    await outbox.drain();
    await issue(numbers[0]);
    await outbox.drain();
    expect(authority.submissions.toSorted()).toEqual(numbers.toSorted());
    expect(await Promise.all(numbers.map(invoice))).toMatchObject(
      numbers.map((number) => ({ status: "accepted", authorityId: authority.filed.get(number) })),
    );
    expect(await outbox.call("takeCompletedOutbound", { channel: "taxInvoices" })).toEqual([]);
    expect((await outbox.operations.parkedRuns()).items).toEqual([]);
  });

  test("other figures under the same number are refused, and change nothing", async () => {
    const { issue, invoice } = await setUp();
    await issue("1", 100);
    await expect(issue("1", 200)).rejects.toMatchObject({ code: "conflict" });
    expect(await invoice("1")).toMatchObject({ totalCents: 100, status: "submitting" });
  });

  test("a duplicate counts as accepted, and a refusal is stamped with its cause", async () => {
    const { authority, outbox, issue, invoice } = await setUp();
    authority.filed.set("known", "TAX-EARLIER");
    await issue("known");
    await issue("empty", 0);
    await outbox.drain();
    expect(await invoice("known")).toMatchObject({ status: "accepted", authorityId: "TAX-EARLIER" });
    expect(await invoice("empty")).toMatchObject({ status: "failed", problem: expect.stringContaining("422") });
  });

  test("an invoice that failed on a wrong key is accepted on a retry once the key is agreed", async () => {
    const ours = newSigningKey();
    const { authority, outbox, issue, invoice } = await setUp({ MEMQL_OUTBOUND_CREDENTIAL_TAX_SIGNING: ours });
    const { id } = await issue("1");
    await outbox.drain();
    expect(await invoice("1")).toMatchObject({ status: "failed", problem: expect.stringContaining("signing key") });
    authority.signingKey = ours;
    await outbox.operations.retry({ ids: [id] });
    await outbox.drain();
    expect(await invoice("1")).toMatchObject({ status: "accepted", authorityId: "TAX-1" });
    expect(await invoice("1")).not.toHaveProperty("problem");
  });

  test("a swallowed answer is settled by the status query, with no second submission", async () => {
    const { authority, outbox, issue, invoice } = await setUp({ MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS: 2 });
    authority.swallowNext = true;
    const { id } = await issue("2026/7");
    await outbox.start();
    await eventually(async () => (await invoice("2026/7")).status === "accepted");
    expect((await invoice("2026/7")).authorityId).toBe("TAX-1");
    expect((await outbox.operations.show(id)).attemptLog).toMatchObject([
      { kind: "attempt", outcome: "inDoubt" },
      { kind: "statusQuery", outcome: "sent" },
    ]);
    expect(authority.submissions).toEqual(["2026/7"]);
  });
});
