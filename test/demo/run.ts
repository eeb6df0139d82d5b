/** Shows the product at work, and fails if anything that it shows did not happen. */
import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { styled } from "../../outbound/cli/terminal/output.ts";
import type { Card } from "../../outbound/index.ts";
import { inTurn } from "../support/receiver.ts";
import { setStage } from "./stage.ts";

const { receiver, smtp, authority, cli, close } = await setStage();

const scene = (title: string) => console.log(`\n${styled("bold", title)}`);
const saw = (fact: string) => console.log(`  ${styled("green", "✓")} ${fact}`);

function call(text: string) {
  console.log(styled("dim", `  $ memql-outbound call '${text}'`));
  return cli("call", text);
}

async function until<Found>(what: string, find: () => Promise<Found | undefined>): Promise<Found> {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await pause(100)) {
    const found = await find();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}

function printTimeline({ id, medium, target, destination, createdAt, attemptLog }: Card) {
  const line = (time: string, what: string, status: string, detail = "") => {
    const offset = `+${((Date.parse(time) - Date.parse(createdAt)) / 1000).toFixed(2)} s`;
    console.log(`    ${offset.padStart(8)}  ${what.padEnd(13)} ${status.padEnd(9)} ${detail}`.trimEnd());
  };
  console.log(`  row ${id.length > 24 ? `${id.slice(0, 23)}…` : id}: ${medium} to ${target ?? destination}`);
  line(createdAt, "staged", "pending");
  for (const { kind, number, startedAt, outcome, detail, responseStatus } of attemptLog) {
    const what = kind === "statusQuery" ? "status query" : `${kind} ${number}`;
    line(startedAt, what, outcome, detail ?? `answered ${responseStatus}`);
  }
}

/** Waits for the row with this id or key to end, prints its timeline, and checks the outcomes in it. */
async function follow(key: string, outcomes: string[]): Promise<Card> {
  const { id } = await until(`row ${key} to end`, async () =>
    (await cli("list", "--search", key, "--json")).find(({ status }) => status === "sent" || status === "failed"),
  );
  const card: Card = await cli("show", id, "--json");
  printTimeline(card);
  assert.deepEqual(
    card.attemptLog.map(({ outcome }) => outcome),
    outcomes,
  );
  return card;
}

async function email() {
  scene("1. Placing an order sends an email");
  await call('placeOrder(orderId: "A-1", email: "ada@customer.example", total: 42)');
  await follow("receipt:A-1", ["sent"]);
  assert.deepEqual(smtp.mails[0].to, ["ada@customer.example"]);
  assert.match(String(smtp.mails[0].raw), /^Subject: Your order A-1/m);
  saw('the SMTP server has "Your order A-1" for ada@customer.example');
}

async function webhook() {
  scene("2. Shipping it sends a webhook, to a receiver that answers 503 at first");
  receiver.script = inTurn(503, 200);
  await call('setOrderStatus(orderId: "A-1", status: "shipped")');
  await follow("A-1", ["retrying", "sent"]);
  const body = '{"type":"order.shipped","orderId":"A-1"}';
  assert.deepEqual(
    receiver.requests.map((request) => String(request.body)),
    [body, body],
  );
  saw(`the receiver took ${body} on the second attempt`);
  await until("the order to be notified", async () => (await cli("call", 'ordersByStatus(status: "notified")'))[0]);
  saw('an automation reacted to "sent": the order is now "notified"');
}

async function restage() {
  scene("3. Staging the same row again does not resend it");
  assert.equal((await call('notifyShipped(orderId: "A-1")')).status, "sent");
  await cli("drain", "--json");
  await follow("A-1", ["retrying", "sent"]);
  assert.equal(receiver.requests.length, 2);
  saw("the receiver got nothing more");
}

async function refusal() {
  scene("4. A target off the allowlist is refused");
  await call(
    `stageOutboundRequest(requestId: "stray", medium: "webhook", target: "${receiver.url}/admin", body: "{}")`,
  );
  assert.equal((await follow("stray", ["failed"])).errorClass, "policy");
  assert.equal(receiver.requests.length, 2);
  saw("it failed on policy, and no request was made");
}

async function lostAnswer() {
  scene("5. A tax authority files an invoice, and its answer is lost");
  const credentials = 'credential: "TAX_TOKEN", signingCredential: "TAX_SIGNING"';
  await call(`saveOutboundConnection(code: "taxAuthority", address: "${authority.url}", ${credentials})`);
  authority.swallowNext = true;
  await call('issueInvoice(number: "INV-1", buyer: "Acme", totalCents: 4200)');
  await follow("INV-1", ["inDoubt", "sent"]);
  assert.deepEqual(authority.submissions, ["INV-1"]);
  saw("the worker asked instead of resending: the authority got the invoice once");
  const invoice = await until("the invoice to be stamped", async () =>
    (await cli("call", 'invoiceByNumber(number: "INV-1")')).find(({ status }) => status === "accepted"),
  );
  assert.equal(invoice.authorityId, authority.filed.get("INV-1"));
  saw(`the invoice is "accepted", with the authority's id ${invoice.authorityId}`);
}

try {
  console.log(`A node delivers to loopback: webhooks to ${receiver.url}, email to port ${smtp.port}.`);
  for (const play of [email, webhook, restage, refusal, lostAnswer]) await play();
} finally {
  await close();
}
