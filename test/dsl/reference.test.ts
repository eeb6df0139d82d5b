import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { formatDiagnostic, LIMITS, parseCall } from "../../dsl/index.ts";
import { FUNCTIONS } from "../../dsl/runtime/functions.ts";
import { METHODS } from "../../dsl/runtime/methods.ts";
import { eventually, outboxOn } from "../support/outbox.ts";
import { startReceiver } from "../support/receiver.ts";
import { sqlite } from "../support/stores.ts";
import { diagnosticsOf, evaluate, root, shop } from "./support.ts";

const page = readFileSync(`${root}docs/language.md`, "utf8");
const blocks = (language: string) =>
  [...page.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))].map(([, text]) => text);
const examples = [...page.matchAll(/^\| example \| gives.*\n.*\n((?:\|.*\n)+)/gm)].flatMap(([, rows]) =>
  rows
    .trim()
    .split("\n")
    .map((row) => /^\| `(.*?)` \| `(.*?)` \|/.exec(row).slice(1)),
);

/** The page's packs, with the schedule set to every second. */
function packs() {
  const files = {};
  for (const [index, text] of blocks("memql").entries()) {
    files[/^\/\/ packs\/(\S+)/.exec(text)?.[1] ?? `shop/${index}.memql`] = text.replace(
      "0 7 * * MON-FRI",
      "* * * * * *",
    );
  }
  return files;
}

test.each(examples)("%s gives %s", (expression, result) => {
  expect(evaluate(expression)).toEqual(JSON.parse(result));
});

test("every function and method has an example", () => {
  const written = examples.map(([expression]) => expression).join(" ");
  expect([...FUNCTIONS.keys(), ...Object.keys(METHODS)].filter((name) => !written.includes(`${name}(`))).toEqual([]);
});

test("the limits are the program's", () => {
  const stated = [...page.split("## Limits")[1].matchAll(/\| ([\d,]+) \|$/gm)].map(([, n]) =>
    Number(n.replaceAll(",", "")),
  );
  expect(stated).toEqual(Object.values(LIMITS));
});

test("the error shown is the checker's", () => {
  const [diagnostic] = diagnosticsOf(shop.replace("row.status == args", "row.staus == args"));
  expect(blocks("text")).toEqual([`${formatDiagnostic({ ...diagnostic, file: "packs/shop/orders.memql" })}\n`]);
});

test("the calls give what the page shows", async () => {
  expect(blocks("memql")[0]).toBe(shop);
  const outbox = await outboxOn(sqlite, { packs: packs() });
  const calls = [
    ...blocks("console")
      .join("")
      .matchAll(/^\$ memql-outbound call '(.*)'\n(.*)$/gm),
  ];
  expect(calls).toHaveLength(page.match(/^\$ /gm).length);
  for (const [, call, shown] of calls) {
    const { name, args } = parseCall(call);
    const result = expect([await outbox.call(name, args)], call);
    const wanted = [JSON.parse(shown.replaceAll(", …", ""))];
    if (shown.includes("…")) result.toMatchObject(wanted);
    else result.toEqual(wanted);
  }
});

test("the first example delivers its webhook and marks the order", async () => {
  const receiver = await startReceiver();
  onTestFinished(receiver.close);
  const outbox = await outboxOn(sqlite, {
    packs: { "shop/orders.memql": shop.replace("https://hooks.internal.example", receiver.url) },
    env: { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url },
  });
  await outbox.call("placeOrder", { orderId: "A-1", email: "ada@example.com" });
  await outbox.call("setOrderStatus", { orderId: "A-1", status: "shipped" });
  await outbox.drain();
  expect(receiver.requests.map(({ body }) => String(body))).toEqual(['{"type":"order.shipped","orderId":"A-1"}']);
  expect(await outbox.call("ordersByStatus", {})).toMatchObject([{ id: "A-1", status: "notified" }]);
});

test("the morning report is staged on its tick", async () => {
  const outbox = await outboxOn(sqlite, { packs: packs(), env: { MEMQL_VAR_REPORT_TO: "sales@example.com" } });
  await outbox.call("placeOrder", { orderId: "A-1", email: "ada@example.com", total: 40 });
  await outbox.start();
  const report = await eventually(
    async () => (await outbox.call("outboundRequestsByStatus", { status: "pending" }))[0],
  );
  expect(report).toMatchObject({ target: "sales@example.com", body: "id,total\r\nA-1,40\r\n" });
});
