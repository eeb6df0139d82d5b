import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { generateTypes } from "../../dsl/index.ts";
import { folderWith } from "../support/stores.ts";
import { load, root, shop } from "./support.ts";

const PACK = `${shop}
/// Ends a comment: */ oops
logic summary {
  args { since datetime, kinds []enum("a", "b\\"") }
  orders := ordersByStatus()
  if orders.empty() { return }
  return { n: orders.count(), "first total": orders.first().total, states: orders.select(o => o.status) }
}
query order howMany { count }`;

const OPENING =
  'import { open } from "memql-outbound"; const db = (await open()).within({ inTransaction: true, pragma() {} });';

const RIGHT = [
  'const status: "open" | "shipped" | "notified" = db.call("placeOrder", { orderId: "1", email: "a", total: null }).status;',
  'const total: number | undefined = db.call("ordersByStatus", {})[0]?.total;',
  'const id: string = db.call("notifyShipped", { orderId: "1" }).id;',
  'const count: number = db.call("howMany", {});',
  'const states: string[] | undefined = db.call("summary", { since: new Date(), kinds: ["a"] })?.states;',
];
const WRONG = [
  'db.call("placeOrdr", {});',
  'db.call("placeOrder", { orderId: "1" });',
  'db.call("placeOrder", { orderId: 1, email: "a" });',
  'db.call("placeOrder", { orderId: "1", email: "a", totl: 1 });',
  'db.call("howMany", { status: "open" });',
  'db.call("summary", { kinds: ["c"] });',
  'db.call("summary", {}).n;',
  'db.call("summary", {})!["first total"].toFixed();',
  'db.call("notifyShipped", { orderId: "1" }).body;',
];

test("the generated types take right calls and reject each wrong one", () => {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: "nodenext",
    types: ["node"],
    typeRoots: [`${root}node_modules/@types`],
    paths: { "memql-outbound": [`${root}dist/outbound/index.d.ts`] },
  };
  const cwd = folderWith({
    "tsconfig.json": JSON.stringify({ compilerOptions }),
    "calls.mts": generateTypes(load(PACK)),
    "app.mts": [OPENING, ...WRONG, ...RIGHT].join("\n"),
  });
  const { stdout } = spawnSync(`${root}node_modules/.bin/tsc`, ["--pretty", "false"], { cwd, encoding: "utf8" });
  expect(stdout.match(/^\S[^,]*/gm)).toEqual(WRONG.map((_, index) => `app.mts(${index + 2}`));
});
