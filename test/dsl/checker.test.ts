import { describe, expect, test } from "vitest";
import { subexpressions } from "../../dsl/index.ts";
import { expectMistake } from "./marked.ts";
import { diagnosticsOf, load, messagesOf } from "./support.ts";

const ORDER = `
concept order {
  email string!, total float, tags []string, note string @large, extra object, due datetime
  status enum("open", "shipped")!
}
shape order brief { row.id, status }
query order orders { shape brief }
query order howMany { count }
mutation order ship {
  args { id string!, status enum("open", "shipped"), tags []string, copies int @maximum(3) }
  update { args.id, args.status, args.tags }
}
channel tax { medium: "webhook" }
`;
const ON_ORDER = '@trigger(event="node.created", concept="v1:shop:order")';

describe("declarations", () => {
  test.each([
    ["concept a { email string, ‸eMail string }", "differs only in letter case from email"],
    ["concept a { x int, ‸x int }", "given twice"],
    ["concept a { ‸CreatedAt datetime }", "every row has createdAt"],
    ["concept ‸Order { }", "differs only in letter case from order at shop.memql:2:9"],
    ["concept a { ‸MemQL_seq int }", "reserved"],
    ["concept ‸memql_a { }", "reserved"],
    ["concept a { x int @‸large }", "@large is for the types"],
    ["concept a { x string @‸minimum(1) }", "@minimum is for the types int, float"],
    ["concept a { ‸x int @minimum(2) @maximum(1) }", "no value fits"],
    ['concept a { x string @‸maxLength("5") }', "@maxLength(200)"],
    ['concept a { x string @pattern(‸"(?=a)") }', "RE2"],
    ["concept a { x ‸enum() }", "lists its values"],
    ['concept a { x enum("a", ‸"") }', "equals nil"],
    ['@unique(‸"x")\nconcept a { x []string }', "has the type list"],
    ['@unique(‸"x")\nconcept a { x string @large }', "is @large"],
    ['@unique(‸"y")\nconcept a { x string }', "a has no field y"],
    ["logic a { args { x string @‸large } }", "cannot stand here"],
    ["logic ‸orders { }", "already declared at shop.memql:7:13"],
    ["logic ‸hash { }", "built in"],
    ["logic ‸enqueueOutbound { }", "built in"],
    ["logic ‸stageOutboundRequest { }", "already declared"],
    ["shape order s { row.‸totl }", "did you mean total?"],
    ["shape order s { email.‸domain }", "has no fields"],
    ["shape order s { id, extra.‸id }", "given twice"],
    ["concept a { }\nquery a q { shape ‸brief }", "is a shape of v1:shop:order"],
    ['query order q { sort ‸"row.note" }', "is @large"],
    ['query order q { sort ‸"extra" }', "has the type object"],
    ['query order q { sort "total", ‸"DESC" }', '"asc" or "desc"'],
    ["query order q { count\n‸paginate 5 }", "remove paginate"],
    ["query order q { ‸paginate 0 }", "from 1 to"],
    ["query order q { filter r => true\n‸filter r => false }", "given twice"],
    ["query order q { filter ‸args => true }", "choose another name"],
    ["mutation order ‸m { }", "writes nothing"],
    ['mutation order m { insert { id: "a" }\n‸update { id: "a" } }', "not both"],
    ['mutation order m { ‸insert { email: "a" } }', "needs status"],
    ['mutation order m { update { id: "a", ‸createdAt: now } }', "set with every write"],
    ['mutation order m { update { id: "a", email: ‸nil } }', "cannot be nil"],
    ['mutation order m { update { id: "a", due: ‸"soon" } }', "2030-01-31T09:00:00Z"],
    ["mutation order m { update { id: ‸1 } }", "use toString(…)"],
    ['@createOnly(‸"total")\nmutation order m { insert { id: "a" } }', "never writes total"],
    ['@createOnly(‸"total")\nmutation order m { update { id: "a", total: 1 } }', "use insert"],
    ['mutation ‸outboundRequest m { update { id: "a", status: "sent" } }', "only the pack platform"],
    ['channel c { medium: "webhook", ‸adress: "https://a.example" }', "did you mean address?"],
    ['channel c { ‸medium: "fax" }', "must be one of"],
    ["channel ‸c { }", "needs a medium"],
    ['channel c { medium: "webhook", address: ‸var("A") }', "only a constant"],
    ["‸builtin send { url string! }", "MemQL's builtin is not part of this dialect"],
    ["‸tool send { }", "MemQL's tool"],
    ['@‸rowAuthz(owner="email")\nconcept a { }', "@rowAuthz is not an annotation of this dialect"],
    ["@‸serverOnly\nconcept a { }", "above the query or mutation or logic"],
    ["@‸serverOnly(false)\nlogic a { }", "as in @serverOnly"],
    ["automation ‸a { }", "@trigger("],
    ['@trigger(schedule=‸"61 * * * *")\nautomation a { }', "is not a schedule"],
    ['@trigger(schedule=‸"every day")\nautomation a { }', "five fields"],
    ['@trigger(schedule=‸"0 0 30 2 *")\nautomation a { }', "never comes"],
    ['@trigger(schedule="0 9 * * *", timezone=‸"Berlin")\nautomation a { }', "Europe/Berlin"],
    ['@trigger(schedule="0 9 * * *")\nautomation a { args { ‸id string } }', "has no row"],
    ['@trigger(schedule="0 9 * * *", ‸concept="v1:shop:order")\nautomation a { }', "takes no concept"],
    ['@‸trigger(event="node.created")\nautomation a { }', "lacks its concept"],
    ['@trigger(event="node.created", concept=‸"v1:shop:ordr")\nautomation a { }', "did you mean v1:shop:order?"],
    ['@trigger(event="node.created", concept=‸"v1:platform:outboundAttempt")\nautomation a { }', "raises no events"],
    [`${ON_ORDER}\nautomation a { args { ‸total string } }`, "is a number in the row"],
    [`${ON_ORDER}\nautomation a { args { ‸oldStatus string! } }`, "a new row has no oldStatus"],
    [`${ON_ORDER}\nautomation a { }\nlogic b { ‸a() }`, "only its trigger"],
    ["logic a { ‸a() }", "a → a"],
    ["logic a { b() }\nlogic b { if true { return c() } }\nlogic c { ‸a() }", "a → b → c → a"],
    ["@disabled\nlogic a { }\nlogic b { ‸a() }", "a is @disabled"],
    ["logic a { return orders() }\nlogic b { x := a()\nreturn x.first().‸email }", "it has id, status"],
  ])("%s", (text, fix) => expectMistake(ORDER + text, fix));
});

describe("bodies", () => {
  test.each([
    ['ship(id: "a", status: true ? "open" : ‸"lost")', 'one of "open", "shipped"'],
    ['s := "shiped"\nship(id: "a", status: ‸s)', "did you mean shipped?"],
    ['ship(id: "a", tags: ["a", ‸1])', "an item of argument tags must be a string"],
    ['ship(id: "a", tags: ‸"a")', "put it in [ ]"],
    ['ship(id: "a", copies: ‸1.5)', "whole number"],
    ['ship(id: "a", copies: ‸4)', "at most 3"],
    ['ship(id: "a", ‸id: "b")', "given twice"],
    ["n := howMany()\nship(id: ‸n)", "this is a number"],
    ['o := ship(id: "a")\nreturn o.tags.‸sum()', "needs numbers"],
    ['o := ship(id: "a")\nreturn o.due ‸+ 1', "addDuration"],
    ["all := orders()\nfor o in all { return o.‸total }", "has no field total"],
    ["all := orders()\nreturn all.groupBy(o => o.status).select(g => g.‸item)", "did you mean items?"],
    [
      'all := orders()\nreturn all.select(o => { s: o.status }).any(x => x.s in ["open", ‸"x"])',
      "it has open, shipped",
    ],
    ['o := ship(id: "a")\nswitch o.status { case ‸"opn" { } }', "did you mean open?"],
    ["switch 1 { case 1 { } case ‸1 { } }", "given twice"],
    ["for x in ‸1 { }", "for needs a list"],
    ["for x in [1] { y := x }\nreturn ‸y", "ended with its for loop"],
    ["x := 1\nfor ‸x in [1] { }", "bound already"],
    ["if true { x := 1 }\n‸x := 2", "bound already"],
    ["if true { x := 1 } else { return ‸x }", "unknown name x"],
    ["‸now := 1", "choose another name"],
    ['‸lower("A")', "never used"],
    ["f := ‸x => x", "a method's argument"],
    ["return [1].‸where(true)", "where(x => condition)"],
    ["return [1].‸reduce(0, x => x)", "(total, x)"],
    ["return [1].where(x => ‸x)", "true or false"],
    ['return "a".‸first()', "needs a list"],
    ['return "a" in ‸"abc"', "text.includes(part)"],
    ['return ‸replace("a", "b")', "replace(text, old, new)"],
    ["return concat(‸[1])", "toJson"],
    ['return addDuration(now, ‸"30m")', "PT30M"],
    ['return toCsv([], ‸"excel")', '"spreadsheet"'],
    ['return var(‸"MEMQL_VAR_A")', 'var("A")'],
    ['return formatTime(now, ‸"%Y")', "yyyy-MM-dd"],
    ["return { a: 1, ‸a: 2 }", "given twice"],
    ['enqueueOutbound(channel: ‸"taxx", idempotencyKey: "k", body: "")', "did you mean tax?"],
    ['takeCompletedOutbound(channel: ‸"payroll")', 'there is no channel "payroll"'],
    ['r := enqueueOutbound(channel: "tax", idempotencyKey: "k", body: "")\nreturn r.‸body', "it has id, status"],
    ['‸resolveOutbound(requestId: "a", outcome: "sent")', "is for operators"],
    ['builtin ‸send(to: "a")', "builtin cannot be called"],
  ])("%s", (text, fix) => expectMistake(`${ORDER}logic a {\n${text}\n}`, fix));

  test.each([
    'if true { x := 1 } else if false { x := "a" }\nreturn x',
    "if true { x := 1\nreturn x }\nx := 2",
    "for x in [1] { y := x }\nfor x in [2] { y := x }",
    "x := [1]\nreturn x.select(x => x + 1)",
    'ship(id: "a", status: lower("OPEN"), copies: 6 / 2)',
    'o := ship(id: "a")\nreturn o.total == "" || o.extra.a.b == 1 || o.status == nil',
    "return [{ a: 1 }, { b: 2 }].select(m => m.a ?? m.b ?? m.?c)",
    "return [1].reduce({ n: 0 }, (t, x) => { n: t.n + x, last: x }).last",
    "return [1].reduce(nil, (best, x) => best == nil || x > best ? x : best) + 1",
  ])("passes: %s", (text) => {
    expect(diagnosticsOf(`${ORDER}logic a {\n${text}\n}`)).toEqual([]);
  });
});

describe("packs", () => {
  const billing = { billing: "concept invoice { n int }\nquery invoice invoices { }\nconcept order { }" };

  test.each([
    ["logic a { ‸invoices() }", "add use billing.queries.{ invoices }"],
    ["query ‸invoice q { }", "add use billing.concepts.{ invoice }"],
    ["use ‸biling.queries.{ invoices }\nlogic a { invoices() }", "did you mean billing?"],
    ["use billing.queries.{ ‸invoces }", "did you mean invoices?"],
    ["use billing.concepts.{ ‸order }\nconcept order { }", "already means something else"],
    ["use billing.concepts.{ invoice }\nmutation ‸invoice m { insert { n: 1 } }", "only the pack billing"],
    ["logic ‸invoices { }", "already declared at billing.memql"],
  ])("%s", (text, fix) => expectMistake(text, fix, billing));

  test("imported names resolve, and a concept's name is its pack's own", () => {
    const text = "use billing.{ invoices, invoice }\nconcept order { }\nquery order a { }\nquery invoice b { }";
    const { callables } = load({ ...billing, shop: `${text}\nlogic c { invoices() }` });
    expect(["a", "b"].map((name) => callables.get(name).concept.id)).toEqual(["v1:shop:order", "v1:billing:invoice"]);
  });

  test("packs may not differ in letter case alone, or take the reserved prefix", () => {
    expect(messagesOf({ shop: "", Shop: "", memql_x: "" })).toEqual([
      expect.stringContaining("differ only in letter case"),
      expect.stringContaining("reserved"),
    ]);
  });

  test("a second pack called platform is refused", () => {
    expect(() => load({ platform: "concept a { }" })).toThrow("platform is reserved");
  });
});

describe("the program", () => {
  test("a product's query over outbound rows is server-only", () => {
    const { callables } = load(
      `${ORDER}query outboundRequest a { }\nquery outboundAttempt b { count }\n@serverOnly\nlogic c { }`,
    );
    expect(["a", "b", "c", "orders"].map((name) => callables.get(name).serverOnly)).toEqual([true, true, true, false]);
  });

  test("what is disabled is left out, and not checked", () => {
    const program = load(`@disabled\nlogic a { nothing() }\n@disabled\nchannel c { }\nconcept b { x int @disabled }`);
    expect([program.callables.has("a"), [...program.disabled], program.declarations]).toEqual([false, ["a"], []]);
    expect(program.concepts.get("v1:shop:b").fields).toEqual([]);
  });

  test("documentation and annotations reach the program", () => {
    const { concepts, automations, declarations } = load(`
      /// Two
      /// lines.
      @unique("count", "trigger")
      concept a {
        /// How many.
        count int @required @minimum(-1)
        trigger string @description("Why.") @pattern("^a") @maxLength(5)
      }
      @trigger(schedule="0 9 * * MON", timezone="Europe/Berlin")
      automation weekly { }
      channel c { medium: "webhook", acceptStatuses: [409] }`);
    expect(concepts.get("v1:shop:a")).toMatchObject({
      description: "Two\nlines.",
      unique: [["count", "trigger"]],
      fields: [
        { name: "count", required: true, minimum: -1, description: "How many." },
        { name: "trigger", required: false, pattern: "^a", maxLength: 5, description: "Why." },
      ],
    });
    expect(automations.get("weekly").trigger).toEqual({
      kind: "schedule",
      cron: "0 9 * * MON",
      timezone: "Europe/Berlin",
    });
    expect(declarations).toMatchObject([{ keyword: "channel", name: "c", settings: { acceptStatuses: [409] } }]);
  });

  test.each([
    ["row.due < args.text", true],
    ["args.text == row.createdAt", true],
    ["args.text in [row.due]", true],
    ["row.email < args.text", undefined],
  ])("%s compares instants: %s", (condition, temporal) => {
    const { filter } = load(
      `${ORDER}query order q { args { text string }\nfilter row => !(${condition}) }`,
    ).callables.get("q");
    expect(subexpressions(filter.body)[0].temporal).toBe(temporal);
  });
});
