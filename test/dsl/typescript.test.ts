import { join } from "node:path";
import ts from "typescript";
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
  const folder = folderWith({
    "calls.mts": generateTypes(load(PACK)),
    "app.mts": [OPENING, ...WRONG, ...RIGHT].join("\n"),
  });
  const paths = ["app.mts", "calls.mts"].map((name) => join(folder, name));
  const program = ts.createProgram(paths, {
    strict: true,
    noEmit: true,
    allowImportingTsExtensions: true,
    module: ts.ModuleKind.NodeNext,
    types: [],
    paths: { "memql-outbound": [`${root}outbound/index.ts`] },
  });
  const lines = paths.map((path) => {
    const file = program.getSourceFile(path);
    const found = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
    return found.map(({ start }) => file.getLineAndCharacterOfPosition(start).line);
  });
  expect(lines).toEqual([WRONG.map((_, index) => index + 1), []]);
});
