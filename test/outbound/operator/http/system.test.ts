import { describe, expect, test } from "vitest";
import { OUTBOUND, PATIENTLY, serve } from "../../../support/served.ts";
import { stores } from "../../../support/stores.ts";

describe.each(stores)("status, connections and automations on $name", (store) => {
  test("status and history count the rows, and say what no node serves", async () => {
    const { admin, direct } = await serve(store);
    await direct("a", "sent");
    await direct("b", "retrying");
    await direct("c", "pending", { medium: "email", target: "ada@example.com", notBefore: undefined });
    expect((await admin("GET", `${OUTBOUND}/status`)).json).toMatchObject({
      counts: { sent: 1, retrying: 1, pending: 1, failed: 0 },
      oldest: { pending: expect.any(String), retrying: expect.any(String) },
      nodes: [{ media: ["webhook"], channels: ["invoices"] }],
      unserved: [{ kind: "medium", name: "email", waiting: 1 }],
    });
    const total = async (outcome) =>
      (await admin("GET", `${OUTBOUND}/-/history`)).json.items.reduce((sum, bucket) => sum + bucket[outcome], 0);
    await expect.poll(async () => [await total("sent"), await total("retrying")], PATIENTLY).toEqual([1, 1]);
  });

  test("a connection is saved whole, and its credentials show only as set or not", async () => {
    const { admin } = await serve(store, { env: { MEMQL_OUTBOUND_CREDENTIAL_ACME: "secret-value" } });
    const save = (connection) => admin("PUT", `${OUTBOUND}/-/connections`, connection);
    const acme = { code: "acme/eu", address: "https://acme.example/in", credential: "ACME", signingCredential: "GONE" };
    expect((await save({ ...acme, concurrency: 2 })).json).toEqual({ ...acme, concurrency: 2, paused: false });
    await save({ ...acme, paused: true });
    for (const wrong of [{ address: "https://user:pw@acme.example" }, { concurrency: 0 }, { pasued: false }]) {
      expect((await save({ ...acme, ...wrong })).outcome).toBe("400 invalidArgument");
    }
    expect((await admin("GET", `${OUTBOUND}/-/connections`)).json.items).toEqual([{ ...acme, paused: true }]);

    const status = () => admin("GET", `${OUTBOUND}/status`);
    await expect
      .poll(async () => (await status()).json.nodes[0].credentials, PATIENTLY)
      .toEqual({ ACME: true, GONE: false });
    expect((await status()).text).not.toContain("secret-value");
  });

  test("parked runs are listed, discarded and run again", async () => {
    const { admin, parkRuns } = await serve(store);
    await parkRuns("a", "b");
    const runs = `${OUTBOUND}/-/runs`;
    const first = (await admin("GET", `${runs}?limit=1`)).json;
    expect(first.items).toMatchObject([
      { automation: "reserve", rowId: "a", lastError: expect.stringContaining("closed") },
    ]);
    expect((await admin("GET", `${runs}?cursor=${first.cursor}`)).json.items).toMatchObject([{ rowId: "b" }]);

    expect((await admin("POST", `${runs}/discard`, {})).outcome).toBe("400 invalidArgument");
    expect((await admin("POST", `${runs}/discard`, { ids: [first.items[0].id] })).json).toEqual({ changed: 1 });
    await admin("POST", "/api/call/setStock", { open: true });
    expect((await admin("POST", `${runs}/retry`, { all: true })).json).toEqual({ changed: 1 });
    const totals = async () => (await admin("POST", "/api/call/orders")).json.result.map(({ total }) => total);
    await expect.poll(totals, PATIENTLY).toEqual([5000, 0]);
  });

  test("a subscription can be removed only once no live node serves it", async () => {
    const old = await serve(store);
    await old.parkRuns("a");
    const { admin } = await serve(store, { database: old.runtime.settings.database, packs: {} });
    const remove = () => admin("DELETE", `${OUTBOUND}/-/subscriptions/reserve`);
    expect((await remove()).outcome).toBe("409 conflict");
    await old.runtime.close();
    expect((await remove()).json).toEqual({ dropped: 1 });
    expect((await admin("GET", `${OUTBOUND}/status`)).json.subscriptions).toEqual([]);
  });
});
