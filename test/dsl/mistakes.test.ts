import { expect, test } from "vitest";
import { expectMistake } from "./marked.ts";
import { diagnosticsOf, load, shop } from "./support.ts";

const CALL = "logic notifyShipped(orderId: args.id)";
const BIND = "payloadJson := toJson(";
const FILTER = "filter row => args.status == nil || row.status == args.status";

// Each is an edit of the example pack: what was there, what a newcomer types, and the fix that they are told.
test.each([
  ["email   string!", "email‸: string!", "write email string"],
  ["total   float ", "total   ‸number ", "write float or int"],
  ["tags    []string", "tags    string‸[]", "write []string"],
  ["tags    []string", "tags    []string‸?", "optional unless it ends with !"],
  ["tags    []string", "tags‸", "tags needs a type"],
  ["tags    []string", "tags    []string\n  ‸id string", "every row has id already"],
  ["tags    []string", "tags    []string ‸= []", "has no default"],
  ["email   string!", "email   string!‸;", "remove the semicolon"],
  ["email   string!", "email   string required‸", "write ! for required"],
  ["email   string!", "email   string! @‸unique", 'write @unique("email") above the concept'],
  ['enum("open", "shipped", "notified")', "enum(‸open, shipped, notified)", 'enum("open", "closed")'],
  ["@minimum(0)", "@‸min(0)", "did you mean minimum?"],
  ["concept order {", "‸model order {", "write one of concept"],
  ["mutation order placeOrder", "‸mutaton order placeOrder", "did you mean mutation?"],
  ["mutation order placeOrder {", "mutation placeOrder ‸{", "mutation order placeOrder { … }"],
  ["mutation order placeOrder", "mutation ‸Order placeOrder", "did you mean order?"],
  ["accept { email, total }", "accept { email, total, ‸tags }", "declare it in args"],
  ['status: "open"', 'status: ‸"opened"', "did you mean open?"],
  ['status: "open"', "status: ‸open", 'write "open"'],
  ['status: "open"', "status: ‸'open'", "double quotes"],
  ['status: "open"', "status: ‸“open”", "curly quote"],
  ['status: "open"', 'status: ‸"open', 'end it with "'],
  ['status: "open"', 'status ‸= "open"', "write status: value"],
  ["id: args.orderId\n      status", "id: ‸orderId\n      status", "write args.orderId"],
  ["id: args.orderId\n      status", "id: args.‸orderID\n      status", "did you mean orderId?"],
  ["update {\n    id: args.orderId", "‸update {", "add id:"],
  [FILTER, "filter ‸row.status == args.status", "row => row.status"],
  [FILTER, "filter row => row.status ‸= args.status", "compare with =="],
  [FILTER, "filter row => row.‸staus == args.status", "did you mean status?"],
  [FILTER, 'filter row => row.status == ‸"shiped"', "did you mean shipped?"],
  [FILTER, 'filter row => row.total == ‸"5"', "compare values of one type"],
  [FILTER, "filter row => row.total > 1 ‸and row.total < 9", "write &&"],
  [FILTER, "filter row => 1 < row.total ‸< 9", "join two comparisons with &&"],
  [FILTER, "filter row => args.status == ‸null", "write nil"],
  [FILTER, "filter row => ‸row.email", "x != nil"],
  [FILTER, 'filter row => row.createdAt > ‸"2030-01-01"', "2030-01-31T09:00:00Z"],
  [FILTER, "filter row => row.tags.‸length > 0", "write x.count()"],
  [FILTER, 'filter row => row.email.‸toLowerCase() == "a"', "lower(text)"],
  [FILTER, 'filter row => row.tags‸[0] == "a"', "list.first()"],
  [FILTER, "‸where row => row.total > 1", "write filter"],
  ['sort "row.createdAt", "asc"', "sort ‸row.createdAt", 'sort "row.createdAt"'],
  ['sort "row.createdAt", "asc"', 'sort ‸"createdAt desc"', 'sort "row.createdAt", "desc"'],
  ["logic notifyShipped {", "@description(‸'a')\nlogic notifyShipped {", "double quotes"],
  ["logic notifyShipped {", '@description‸("a"\nlogic notifyShipped {', "add its )"],
  ["return stageOutboundRequest(", "‸return\n  stageOutboundRequest(", "on the same line"],
  [FILTER, "filter row -‸> row.total > 1", "write the arrow as =>"],
  [FILTER, "filter row => row.total > ‸.5", "write 0.5"],
  ['sort "row.createdAt", "asc"', 'sort "row.createdAt" ‸desc', '"row.createdAt", "desc"'],
  ["accept { email, total }", "accept { args‸.email }", "bare names"],
  [CALL, "logic notifyShipped(orderId: ‸event.payload.id)", "read args.name"],
  [CALL, 'filter ‸row => row.status == "shipped"', "@filter(row => …)"],
  ["paginate 50", "shape ‸{ id }", "shape order brief { … }"],
  ["paginate 50", "‸limit 50", "write paginate"],
  ["logic notifyShipped {", "logic notifyShipped‸(orderId string) {", "inside the braces"],
  [BIND, "payloadJson ‸= toJson(", "payloadJson := value"],
  [BIND, "const ‸payloadJson = toJson(", "leave out const"],
  [BIND, "payloadJson := ‸toJSON(", "did you mean toJson?"],
  [BIND, "payloadJson := ‸JSON.stringify(", "toJson(value)"],
  [BIND, 'payloadJson := ""\n  ‸payloadJson := toJson(', "choose another name"],
  ["body: payloadJson,", "body: ‸{ id: args.orderId },", "use toJson(…)"],
  ["body: payloadJson,", "body: payloadJson\n    ‸subject: nil,", "expected a comma"],
  ['medium: "webhook"', 'medium: ‸"http"', 'one of "webhook", "email"'],
  ['target: "https', '‸targt: "https', "did you mean target?"],
  ["dedupeKey: args.orderId,", "‸headers: {},", "it takes requestId, medium, target"],
  ['concat("orderShipped:", args.orderId)', '"orderShipped:" ‸+ 1', "use concat(a, b)"],
  ['concat("orderShipped:", args.orderId)', "‸`orderShipped`", "concat(…)"],
  ['hash(concat("orderShipped:", args.orderId))', "‸uuid()", "hash(…)"],
  ['event="node.updated", concept="v1:shop:order"', 'event="node.updated", concept=‸"order"', 'write "v1:shop:order"'],
  ['event="node.updated", concept="v1:shop:order"', 'event=‸"updated", concept="v1:shop:order"', '"node.updated"'],
  ['args.oldStatus != "shipped"', 'args.oldStatus != ‸"Shipped"', "did you mean shipped?"],
  ["oldStatus  string", "oldStatus  string\n    ‸emial string", "did you mean email?"],
  [CALL, "logic notifyShipped(‸args.id)", "notifyShipped(name: value)"],
  [CALL, "notifyShipped(‸args.id)", "notifyShipped(orderId: value)"],
  [CALL, "logic ‸notifyShipped()", "add orderId:"],
  [CALL, "logic notifyShipped(orderId ‸= args.id)", "write orderId: value"],
  [CALL, "logic ‸notifyShiped(orderId: args.id)", "did you mean notifyShipped?"],
  [CALL, "‸mutation notifyShipped(orderId: args.id)", "write logic notifyShipped"],
  [CALL, "logic notifyShipped(orderId: ‸row.id)", "args.name"],
  [CALL, "logic notifyShipped‸(orderId: args.id", "add its )"],
  [CALL, "await ‸notifyShipped(orderId: args.id)", "leave out await"],
  [CALL, '‸fetch(url: "https://a.example")', "stageOutboundRequest"],
  [CALL, 'n := ‸ordersByStatus(status: "open").count()', "bind it first"],
  [CALL, "found := ordersByStatus()\n  return found.‸email", ".first().email"],
  [CALL, "found := ordersByStatus()\n  return found.‸map(o => o.id)", "select("],
  [CALL, `if args.id != "" ‸{\n    ${CALL}`, "add its }"],
  [CALL, `‸# tell them\n  ${CALL}`, "starts with //"],
  [CALL, "at := ‸now()", "without parentheses"],
])("%#: %s typed as %s", (right, wrong, fix) => {
  expect(shop).toContain(right);
  expectMistake(shop.replace(right, wrong), fix);
});

test("a report shows the place, the line and a caret", () => {
  expect(() => load("concept order {\n\ttotal flot\n}")).toThrow(
    "shop.memql:2:8: there is no type flot; did you mean float?\n  \ttotal flot\n  \t      ^",
  );
});

test("syntax errors and others are reported together, in the file's order, and cause no more", () => {
  const text = shop
    .replace("accept { email, total }", "accept { email total }")
    .replace("args.status == nil", "args.state == nil")
    .replace(BIND, "payloadJson = toJson(")
    .replace('status: "notified"', 'status "notified"');
  expect(diagnosticsOf(text).map(({ sourceLine }) => sourceLine.trim().slice(0, 14))).toEqual([
    "accept { email",
    "filter row => ",
    "payloadJson = ",
    "mutation setOr",
  ]);
});

test("several syntax errors in one declaration are all reported", () => {
  const text = "concept a {\n  x: string\n  y int\n  z: int\n}\nlogic b {\n  p = 1\n  if true {\n    q = 2\n  }\n}";
  expect(diagnosticsOf(text).map(({ line }) => line)).toEqual([2, 4, 7, 9]);
});

test("so is a stray character on each of its lines", () => {
  expect(diagnosticsOf("logic a {\n  x := 'a';\n  y := 1\n  return x;\n}").map(({ line }) => line)).toEqual([2, 4]);
});

test("source text cannot drive the terminal", () => {
  expect(() => load("logic a { return \u001b[2J\u202e }")).toThrow(/^[^\p{Cc}]*\n[^\p{Cc}\u202e]*\n *\^$/u);
});
