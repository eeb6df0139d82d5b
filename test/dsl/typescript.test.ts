import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import ts from "typescript";
import { expect, onTestFinished, test } from "vitest";
import { generateTypes } from "../../dsl/index.ts";
import { load, shop } from "./support.ts";

const PACK = `${shop}
/// Ends a comment: */ oops
logic summary {
  args { since datetime, kinds []enum("a", "b\\"") }
  orders := ordersByStatus()
  if orders.empty() { return }
  return { n: orders.count(), "first total": orders.first().total, states: orders.select(o => o.status) }
}
query order howMany { count }`;

const LIBRARY = `
export interface Calls {}
export declare function call<Name extends keyof Calls>(name: Name, args: Calls[Name]["args"]): Calls[Name]["result"];`;

const RIGHT = [
  'const status: "open" | "shipped" | "notified" = call("placeOrder", { orderId: "1", email: "a", total: null }).status;',
  'const total: number | undefined = call("ordersByStatus", {})[0]?.total;',
  'const id: string = call("notifyShipped", { orderId: "1" }).id;',
  'const count: number = call("howMany", {});',
  'const states: string[] | undefined = call("summary", { since: new Date(), kinds: ["a"] })?.states;',
];
const WRONG = [
  'call("placeOrdr", {});',
  'call("placeOrder", { orderId: "1" });',
  'call("placeOrder", { orderId: 1, email: "a" });',
  'call("placeOrder", { orderId: "1", email: "a", totl: 1 });',
  'call("howMany", { status: "open" });',
  'call("summary", { kinds: ["c"] });',
  'call("summary", {}).n;',
  'call("summary", {})!["first total"].toFixed();',
  'call("notifyShipped", { orderId: "1" }).body;',
];

test("the generated types take right calls and reject each wrong one", () => {
  const folder = mkdtempSync(join(tmpdir(), "memql-types-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const files = {
    "library.ts": LIBRARY,
    "calls.ts": generateTypes(load(PACK)),
    "app.ts": [...WRONG, ...RIGHT, 'import { call } from "memql-outbound";'].join("\n"),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const program = ts.createProgram([join(folder, "app.ts"), join(folder, "calls.ts")], {
    strict: true,
    lib: ["lib.es5.d.ts"],
    types: [],
    paths: { "memql-outbound": [join(folder, "library.ts")] },
  });
  const places = ts
    .getPreEmitDiagnostics(program)
    .map(({ file, start }) => `${file.fileName.split("/").at(-1)}:${file.getLineAndCharacterOfPosition(start).line}`);
  expect(places).toEqual(WRONG.map((_, line) => `app.ts:${line}`));
});
