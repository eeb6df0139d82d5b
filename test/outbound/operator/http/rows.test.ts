import { describe, expect, test } from "vitest";
import { HTML_ANSWER, OUTBOUND, serve } from "../../../support/served.ts";
import { stores } from "../../../support/stores.ts";

const ids = ({ json }) => json.items.map(({ id }) => id);

describe.each(stores)("rows on $name", (store) => {
  test("a list holds no body and no answer; the card holds both", async () => {
    const { admin, invoice, direct } = await serve(store);
    const id = await invoice("k1", "sent", { body: "body-marker" });
    const attachments = [{ name: "a.pdf", contentType: "application/pdf", base64: btoa("file-marker") }];
    const mail = {
      medium: "email",
      target: "ada@example.com",
      body: "body-marker",
      htmlBody: "html-marker",
      attachments,
    };
    await direct("mail", "pending", mail);

    const list = await admin("GET", OUTBOUND);
    expect(ids(list)).toEqual(["mail", id]);
    expect(list.text).not.toMatch(/marker|body|attachments/i);
    expect(list.headers.get("cache-control")).toBe("no-store");
    expect((await admin("GET", `${OUTBOUND}/${id}`)).json).toMatchObject({
      body: "body-marker",
      responseBody: HTML_ANSWER,
      attemptLog: [{ kind: "attempt", number: 1, responseStatus: 200, outcome: "sent" }],
    });
    expect((await admin("GET", `${OUTBOUND}/mail`)).json).toMatchObject({
      htmlBody: "html-marker",
      attachments: [{ name: "a.pdf", contentType: "application/pdf", bytes: 11 }],
    });
  });

  test("the list is filtered and paged", async () => {
    const { admin, direct, invoice, receiver } = await serve(store);
    await direct("a", "sent", { dedupeKey: "dedupe" });
    await direct("b", "failed");
    const c = await invoice("key", "inDoubt");
    const list = (query) => admin("GET", `${OUTBOUND}?${new URLSearchParams(query)}`);
    const cases = [
      [{ status: "failed" }, ["b"]],
      [{ errorClass: "noResponse" }, [c]],
      [{ channel: "invoices" }, [c]],
      [{ destination: receiver.url }, ["b", "a"]],
      [{ destination: "connection:inDoubt" }, [c]],
      [{ search: "b" }, ["b"]],
      [{ search: "key" }, [c]],
      [{ search: "dedupe" }, ["a"]],
      [{ search: "dedupe", status: "failed" }, []],
      [{ since: "2001-01-01T00:00:00+02:00" }, [c, "b", "a"]],
      [{ since: "2999-01-01T00:00:00Z" }, []],
    ];
    for (const [query, expected] of cases) expect([query, ids(await list(query))]).toEqual([query, expected]);
    const first = await list({ limit: 2 });
    expect([ids(first), ids(await list({ limit: 2, cursor: first.json.cursor }))]).toEqual([[c, "b"], ["a"]]);
  });

  test("input that no row can match is refused, and is never a fault of the node", async () => {
    const { admin } = await serve(store);
    const queries = ["status=lost", "staus=sent", "channel=", "since=today", "limit=0", "cursor=x", "search=%00"];
    for (const path of [...queries.map((query) => `?${query}`), "/-/runs?cursor=x"]) {
      expect([path, (await admin("GET", OUTBOUND + path)).outcome]).toEqual([path, "400 invalidArgument"]);
    }
    for (const id of ["none", "a%00b"]) {
      expect((await admin("GET", `${OUTBOUND}/${id}`)).outcome).toBe("404 notFound");
      expect((await admin("POST", `${OUTBOUND}/${id}/retry`)).outcome).toBe("404 notFound");
    }
  });

  test("retry and cancel refuse sent and in-doubt rows, and nothing is sent again", async () => {
    const { admin, direct, invoice, runtime, receiver } = await serve(store);
    await direct("sent", "sent");
    const doubted = await invoice("k", "inDoubt");
    for (const action of ["retry", "cancel"]) {
      for (const id of ["sent", doubted]) {
        expect((await admin("POST", `${OUTBOUND}/${id}/${action}`)).outcome).toBe("409 conflict");
      }
      const { json } = await admin("POST", `${OUTBOUND}/${action}`, { ids: ["sent", doubted] });
      expect(json).toMatchObject({ changed: 0, refused: 2, reasons: [{ code: "conflict" }, { code: "conflict" }] });
      expect((await admin("POST", `${OUTBOUND}/${action}`, { filter: { status: "inDoubt" } })).json.changed).toBe(0);
    }
    await runtime.drain();
    expect(receiver.requests).toHaveLength(2);
    expect((await admin("GET", `${OUTBOUND}/status`)).json.counts).toMatchObject({ sent: 1, inDoubt: 1, pending: 0 });
  });

  test("a failed row is retried and a waiting one cancelled, with the note in the log", async () => {
    const { admin, direct, receiver, reaches } = await serve(store);
    await direct("failed", "failed");
    await direct("waiting", "retrying");
    receiver.script = 200;
    const { json } = await admin("POST", `${OUTBOUND}/failed/retry`, { note: "they fixed it" });
    expect(json.attemptLog[1]).toMatchObject({ kind: "operator", detail: expect.stringContaining("they fixed it") });
    await reaches("failed", "sent");
    expect((await admin("POST", `${OUTBOUND}/waiting/cancel`)).json.status).toBe("cancelled");
  });

  test("a row in doubt is resolved once, and only notSent sends it again", async () => {
    const { admin, invoice, receiver, reaches, runtime } = await serve(store);
    const rows = [await invoice("a", "inDoubt"), await invoice("b", "inDoubt"), await invoice("c", "inDoubt")];
    receiver.script = 200;
    const resolve = (id, outcome) => admin("POST", `${OUTBOUND}/${id}/resolve`, { outcome });
    expect((await resolve(rows[0], undefined)).outcome).toBe("400 invalidArgument");
    expect((await resolve(rows[0], "sent")).json.status).toBe("sent");
    expect((await resolve(rows[0], "notSent")).outcome).toBe("409 conflict");
    expect((await admin("POST", `${OUTBOUND}/resolve`, { ids: [rows[1]], outcome: "failed" })).json.changed).toBe(1);
    const twice = await Promise.all([resolve(rows[2], "notSent"), resolve(rows[2], "notSent")]);
    expect(twice.map(({ status }) => status).sort()).toEqual([200, 409]);
    await reaches(rows[2], "sent");
    await runtime.drain();
    expect(receiver.requests.map(({ headers }) => headers["idempotency-key"])).toEqual(["a", "b", "c", "c"]);
  });

  test("an action by filter takes the matching rows, and refuses a filter that would take more", async () => {
    const { admin, direct } = await serve(store);
    await direct("a", "pending");
    await direct("b", "retrying");
    const cancel = (body) => admin("POST", `${OUTBOUND}/cancel`, body);
    const wide = [{}, { filter: {} }, { filter: { staus: "pending" } }, { filter: { channel: "" } }, { ids: [] }];
    for (const body of [...wide, { ids: ["a"], filter: { status: "pending" } }]) {
      expect([body, (await cancel(body)).outcome]).toEqual([body, "400 invalidArgument"]);
    }
    expect((await cancel({ filter: { status: "pending" } })).json).toEqual({ changed: 1, refused: 0, reasons: [] });
    expect(ids(await admin("GET", `${OUTBOUND}?status=cancelled`))).toEqual(["a"]);
  });

  test("purge removes completed rows that are old enough", async () => {
    const { admin, direct } = await serve(store);
    await direct("a", "sent");
    await direct("b", "failed");
    await direct("c", "pending");
    const purge = (body) => admin("POST", `${OUTBOUND}/purge`, body);
    expect((await purge({})).outcome).toBe("400 invalidArgument");
    expect((await purge({ olderThanDays: 1 })).json).toEqual({ purged: 0 });
    expect((await purge({ olderThanDays: 0, filter: { status: "sent" } })).json).toEqual({ purged: 1 });
    expect((await purge({ olderThanDays: 0 })).json).toEqual({ purged: 1 });
    expect(ids(await admin("GET", OUTBOUND))).toEqual(["c"]);
  });

  test("a row is reachable whatever its id", async () => {
    const { admin, direct } = await serve(store);
    const odd = ["status", "purge", "retry", "-", "-/card", "a/b/retry", "a?b#c%20;d e", "🧾".repeat(256), ".", ".."];
    for (const id of odd) {
      await direct(id, "pending");
      const encoded = encodeURIComponent(id);
      expect((await admin("GET", `${OUTBOUND}/-/card?id=${encoded}`)).json.id).toBe(id);
      expect((await admin("POST", `${OUTBOUND}/cancel`, { ids: [id] })).json.changed).toBe(1);
      if (id.startsWith(".")) continue;
      expect((await admin("POST", `${OUTBOUND}/${encoded}/retry`)).json.id).toBe(id);
      if (id !== "status") expect((await admin("GET", `${OUTBOUND}/${encoded}`)).json.id).toBe(id);
    }
  });
});
