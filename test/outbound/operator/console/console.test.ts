import { describe, expect, test } from "vitest";
import { chromiumPath, tabTo, useBrowser } from "../../../support/browser.ts";
import { ADMIN_TOKEN, API_TOKEN, HTML_ANSWER, PATIENTLY, serve } from "../../../support/served.ts";
import { sqlite, stores } from "../../../support/stores.ts";

const button = (within, name) => within.getByRole("button", { name, exact: true });
const textOf = (locator) => expect.poll(() => locator.innerText(), PATIENTLY);
const listed = (page) => expect.poll(() => page.locator(".rows .lead a").allInnerTexts(), PATIENTLY);
const badge = (page) => textOf(page.locator(".card-title .badge"));
const confirm = (page, name) => button(page.getByRole("dialog"), name).click();

describe.skipIf(!chromiumPath)("the console", () => {
  const open = useBrowser();

  test("opens to the admin token alone, and forgets it on signing out", async () => {
    const { url } = await serve(sqlite);
    const page = await open(url, { signIn: false });
    const signIn = async (token) => {
      await page.getByLabel("Admin token").fill(token);
      await button(page, "Sign in").click();
    };
    await signIn("wrong");
    await textOf(page.getByRole("alert")).toContain("not this node’s admin token");
    await signIn(API_TOKEN);
    await textOf(page.getByRole("alert")).toContain("Use the admin token");
    await signIn(` ${ADMIN_TOKEN} `);
    await page.getByText("No row is waiting.").waitFor();
    await page.reload();
    await button(page, "Sign out").click();
    await page.reload();
    await page.getByLabel("Admin token").waitFor();
    expect(await page.evaluate(() => [sessionStorage.length, localStorage.length, document.cookie])).toEqual([
      0,
      0,
      "",
    ]);
  });

  test.each(stores)("filters, shows a card, retries and resolves on $name", async (store) => {
    const { url, direct, invoice, receiver } = await serve(store);
    await direct("fine", "sent");
    await direct("a/b?c#d", "failed");
    await invoice("INV-1", "inDoubt");
    receiver.script = 200;
    const page = await open(url);

    await page.getByRole("link", { name: "Failed 1" }).click();
    await listed(page).toEqual(["a/b?c#d"]);
    await page.getByLabel("Any error").selectOption("policy");
    await page.getByText("No row matches").waitFor();
    await page.getByLabel("Any error").selectOption("rejected");
    await page.reload();
    await listed(page).toEqual(["a/b?c#d"]);
    await page.getByRole("link", { name: "a/b?c#d" }).click();
    await button(page, "Retry").click();
    await page.getByLabel("Note").fill("They fixed it");
    await confirm(page, "Retry now");
    await badge(page).toBe("Sent");
    await textOf(page.getByRole("region", { name: "Timeline" })).toMatch(/Attempt 1.*They fixed it.*Attempt 2/s);
    expect(await button(page, "Retry").count()).toBe(0);
    await page.getByRole("link", { name: "Back to the list" }).click();
    expect(page.url()).toContain("#/rows?status=failed&errorClass=rejected");

    await page.getByRole("link", { name: "In doubt 1" }).click();
    await page.getByLabel("Any error").selectOption("");
    await listed(page).toEqual(["INV-1"]);
    expect(await page.getByRole("button", { name: / all$/ }).count()).toBe(0);
    await page.getByRole("link", { name: "INV-1" }).click();
    await button(page, "Resolve").click();
    await page.getByLabel("It did not arrive").check();
    expect(await button(page, "Send again").isDisabled()).toBe(true);
    await page.getByLabel("The recipient has confirmed").check();
    await button(page, "Send again").dblclick();
    await badge(page).toBe("Sent");
    expect(receiver.requests.map((request) => request.url)).toEqual([
      "/sent",
      "/failed",
      "/inDoubt",
      "/failed",
      "/inDoubt",
    ]);
  });

  test("keeps a tab that was clicked in the same instant as a filter was chosen", async () => {
    const { url, direct } = await serve(sqlite);
    await direct("refused", "failed");
    const page = await open(url, { hash: "#/rows?status=sent" });
    await page.getByText("No row matches").waitFor();
    await page.getByLabel("Any error").evaluate((select) => {
      document.querySelector('.tabs a[href$="failed"]').click();
      select.value = "rejected";
      select.dispatchEvent(new Event("change"));
    });
    expect(page.url()).toContain("#/rows?status=failed&errorClass=rejected");
    await listed(page).toEqual(["refused"]);
  });

  test("works by keyboard alone", async () => {
    const { url, invoice, direct, receiver, reaches } = await serve(sqlite);
    await direct("other", "failed");
    await invoice("INV-1", "inDoubt");
    const page = await open(url, { signIn: false });
    await tabTo(page.getByLabel("Admin token"), "Home");
    await page.keyboard.type(`${ADMIN_TOKEN}\n`);
    await tabTo(page.getByRole("link", { name: /^Rows/ }));
    await listed(page).toEqual(["INV-1", "other"]);

    receiver.script = 200;
    await tabTo(page.getByLabel("Select other"), "Space");
    await tabTo(button(page, "Retry"));
    await tabTo(button(page, "Retry now"));
    await reaches("other", "sent");
    await page.locator("dialog").waitFor({ state: "detached" });

    await page.keyboard.type("/INV-1\n");
    await listed(page).toEqual(["INV-1"]);
    await tabTo(page.getByRole("link", { name: "INV-1" }));
    await tabTo(button(page, "Resolve"));
    await page.getByRole("dialog").press("Escape");
    await page.locator("dialog").waitFor({ state: "detached" });
    await page.keyboard.press("Enter");
    await tabTo(page.getByLabel("It arrived"), "Space");
    await tabTo(button(page, "Mark as sent"));
    await badge(page).toBe("Sent");
    expect(receiver.requests).toHaveLength(3);
  });

  test("shows a key, a body and an answer full of HTML as text", async () => {
    const { url, invoice } = await serve(sqlite);
    const html = `</pre><script>document.title='ran'</script><a id="injected" href="javascript:1">x</a>`;
    const body = `{"n": 1234567890123456789, "n": 1.0, "html": ${JSON.stringify(html)}}`;
    await invoice(html, "failed", { body, subject: html, requestedBy: html });
    const page = await open(url, { hash: "#/rows" });
    await listed(page).toEqual([html]);
    await page.locator(".rows .lead a").click();
    const payload = (name) => page.getByRole("region", { name, exact: true }).locator("pre");
    await textOf(payload("Body")).toBe(
      `{\n  "n": 1234567890123456789,\n  "n": 1.0,\n  "html": ${JSON.stringify(html)}\n}`,
    );
    await button(page, "Raw").click();
    await textOf(payload("Body")).toBe(body);
    await textOf(payload("Answer")).toBe(HTML_ANSWER);
    await page.getByText("Request and answer").click();
    await textOf(page.getByRole("region", { name: "Timeline" })).toContain(HTML_ANSWER);
    expect(await page.locator("#injected, main script, main img").count()).toBe(0);
    expect(await page.title()).toBe("Rows · memql-outbound");
  });

  test("cancels and retries by filter, past the first page", async () => {
    const { url, runtime, direct } = await serve(sqlite);
    await direct("kept", "retrying");
    await Promise.all(Array.from({ length: 60 }, (_, index) => direct(`row-${index}`, "pending")));
    const page = await open(url, { hash: "#/rows?status=pending" });
    await page.getByRole("link", { name: "Next page" }).click();
    await listed(page).toHaveLength(10);
    await button(page, "Cancel all").click();
    await confirm(page, "Cancel delivery");
    await page.getByText("Cancelled 60 rows.").waitFor();
    expect((await runtime.operations.status()).counts).toMatchObject({ cancelled: 60, retrying: 1 });
    await page.getByRole("link", { name: "Cancelled 60" }).click();
    await button(page, "Retry all").click();
    await confirm(page, "Retry now");
    await page.getByText("Requeued 60 rows.").waitFor();
  });

  test("says why when a row was settled while its dialog was open", async () => {
    const { url, invoice, runtime, receiver } = await serve(sqlite);
    const id = await invoice("INV-1", "inDoubt");
    const page = await open(url, { hash: `#/row?id=${id}` });
    await button(page, "Resolve").click();
    await page.getByLabel("It did not arrive").check();
    await page.getByLabel("The recipient has confirmed").check();
    await runtime.operations.resolve({ ids: [id] }, "sent");
    await confirm(page, "Send again");
    await textOf(page.getByRole("dialog").getByRole("alert")).toContain("sent");
    expect(receiver.requests).toHaveLength(1);
  });

  test("adds, edits and pauses a connection, and shows its missing credential", async () => {
    const { url, runtime } = await serve(sqlite);
    const page = await open(url, { hash: "#/connections" });
    await button(page, "Add connection").click();
    await page.getByLabel("Code").fill("acme");
    await page.getByLabel("Address").fill("acme.example");
    await page.getByLabel("Login").fill("ACME_TOKEN");
    await confirm(page, "Save connection");
    await textOf(page.getByRole("alert")).toContain("address");
    await page.getByLabel("Address").fill(" https://acme.example/in ");
    await confirm(page, "Save connection");
    await button(page, "Pause acme").click();
    await button(page, "Resume acme").waitFor();
    await button(page, "Edit acme").click();
    await page.getByLabel("Per second").fill("0.5");
    await confirm(page, "Save connection");
    await page.getByText("0.5/s").waitFor();
    await page.getByText("ACME_TOKEN · not set").waitFor();
    expect(await runtime.operations.connections()).toEqual([
      { code: "acme", address: "https://acme.example/in", credential: "ACME_TOKEN", ratePerSecond: 0.5, paused: true },
    ]);
  });

  test("says on a waiting row's card what holds it up", async () => {
    const { url, runtime, direct, receiver } = await serve(sqlite);
    await direct("mail", "pending", { medium: "email", target: "ada@example.com", notBefore: undefined });
    await runtime.operations.saveConnection({ code: "acme", address: receiver.url, paused: true });
    const invoice = { channel: "invoices", connection: "acme", idempotencyKey: "k", body: "{}" };
    const { id } = (await runtime.call("enqueueOutbound", invoice)).result;
    const page = await open(url, { hash: "#/row?id=mail" });
    await textOf(page.getByRole("main")).toMatch(/Held up.*MEMQL_OUTBOUND_EMAIL_ALLOWLIST/s);
    await page.goto(`${url}/console#/row?id=${id}`);
    await textOf(page.getByRole("main")).toMatch(/Held up.*connection is paused/s);
  });

  test("discards one parked run and runs another again", async () => {
    const { url, runtime, parkRuns } = await serve(sqlite);
    await parkRuns("a", "b");
    const page = await open(url);
    await page.getByRole("link", { name: /2 parked runs/ }).click();
    const run = (id) => page.getByRole("row").filter({ hasText: `for row ${id}` });
    await textOf(run("a")).toContain("the stock is <b>closed</b>");
    await button(run("a"), "Discard").click();
    await confirm(page, "Discard");
    await runtime.call("setStock", { open: true });
    await button(run("b"), "Retry").click();
    await confirm(page, "Retry");
    await page.getByText("No parked runs").waitFor();
    const totals = async () => (await runtime.call("orders", {})).result.map(({ total }) => total);
    await expect.poll(totals, PATIENTLY).toEqual([5000, 0]);
  });

  test("refreshes by itself, and says when the node stops answering", async () => {
    const { url, direct, server } = await serve(sqlite);
    const page = await open(url, { hash: "#/rows" });
    await page.getByText("No rows yet").waitFor();
    await direct("new", "sent");
    await listed(page).toEqual(["new"]);
    await server.close();
    await textOf(page.getByRole("alert")).toContain("This may be out of date");
    await listed(page).toEqual(["new"]);
  });

  test("fits a narrow screen in every view", async () => {
    const { url, direct, invoice, parkRuns } = await serve(sqlite);
    const long = "x".repeat(200);
    await direct(long, "failed", { body: long });
    await invoice(long, "inDoubt");
    await parkRuns(long);
    const page = await open(url, { width: 360 });
    const views = {
      "": "Deliveries",
      rows: "Rows",
      [`row?id=${long}`]: "Timeline",
      connections: "Connections",
      automations: "Parked runs",
      nodes: "Credentials",
    };
    for (const [view, region] of Object.entries(views)) {
      await page.goto(`${url}/console#/${view}`);
      await page.getByRole("region", { name: region }).waitFor();
      await expect.poll(() => page.getByRole("progressbar").count(), PATIENTLY).toBe(0);
      expect([view, await page.evaluate(() => document.documentElement.scrollWidth)]).toEqual([view, 360]);
    }
  });
});

test("the page is public under a strict policy, and only its own files are served", async () => {
  const { anonymous } = await serve(sqlite);
  const { text, headers } = await anonymous("GET", "/console");
  expect(headers.get("content-security-policy")).toMatch(
    /default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  const script = await anonymous("GET", /src="\.(.*?)"/.exec(text)[1]);
  expect([script.status, script.headers.get("cache-control")]).toEqual([200, expect.stringContaining("immutable")]);
  expect((await anonymous("GET", "/")).headers.get("location")).toBe("console");
  expect((await anonymous("GET", "/console/")).headers.get("location")).toBe("../console");
  expect((await anonymous("GET", "/console/none.js")).outcome).toBe("404 notFound");
  expect((await anonymous("GET", "/console/..%2Findex.html")).outcome).toBe("400 invalidArgument");
});
