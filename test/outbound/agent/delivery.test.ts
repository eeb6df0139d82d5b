import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { simpleParser } from "mailparser";
import { describe, expect, onTestFinished, test } from "vitest";
import { AGENT_TOKENS, proxyTo, siteOn, startAgent } from "../../support/agent.ts";
import { channelText } from "../../support/channels.ts";
import { cliOn } from "../../support/cli.ts";
import { receiving } from "../../support/courier.ts";
import { eventually } from "../../support/outbox.ts";
import { needs } from "../../support/programs.ts";
import { inTurn } from "../../support/receiver.ts";
import { startSmtp } from "../../support/smtp.ts";
import { startSshd } from "../../support/sshd.ts";
import { stores } from "../../support/stores.ts";

const PACK = `${channelText("orders", { path: "/orders", externalId: "id" })}
concept order {
  erpId  string
}

mutation order saveOrder {
  args {
    orderId  string!
    erpId    string
  }
  insert {
    id: args.orderId
    args.erpId
  }
}

query order orders {
  paginate 10
}

@trigger(event="node.created", concept="v1:app:order")
automation onPlaced {
  args { id string! }
  enqueueOutbound(channel: "orders", connection: "erp", idempotencyKey: args.id, body: toJson({ order: args.id }))
}

@trigger(event="node.updated", concept="v1:platform:outboundRequest")
@filter(row => row.status == "sent")
automation onSent {
  args {
    idempotencyKey  string!
    externalId      string!
  }
  saveOrder(orderId: args.idempotencyKey, erpId: args.externalId)
}
`;

const sshdProgram = needs("sshd", "SFTP through an agent");
const bodies = ({ requests }) => requests.map(({ body }) => String(body));

describe.each(stores)("$name", (store) => {
  test("an automation's row goes through serve and an agent, and its answer comes back to the pack", async () => {
    const erp = await receiving({ body: { id: "ERP-7" } });
    const cli = await cliOn(store, { pack: PACK, env: AGENT_TOKENS });
    const node = await cli.serve();
    await cli.json(["call", `saveOutboundConnection(code: "erp", address: "${erp.url}", agentTag: "plant")`]);
    const agent = startAgent(node.url);
    await agent.waitFor(/the agent is connected/);
    await cli.json(["call", 'saveOrder(orderId: "o1")']);
    await erp.waitFor(1);
    await eventually(async () => (await cli.json(["call", "orders"]))[0].erpId === "ERP-7");
    expect(erp.requests).toMatchObject([{ url: "/orders", body: Buffer.from('{"order":"o1"}') }]);
    expect([(await agent.kill()).code, (await node.kill()).code]).toEqual([0, 0]);
  });

  test("rows wait for an agent, and status says so; then they go byte for byte, with retries", async () => {
    const site = await siteOn(store, inTurn(503, { body: "thanks\0" }));
    const body = '\uFEFF{ "n" : 1234567890123456789, "z": "\0", "名": 1.0 }';
    const id = await site.enqueue("A-1", { body });
    expect((await site.status()).unserved).toMatchObject([{ kind: "agent", name: "plant", waiting: 1 }]);

    const agent = site.agent();
    const { attemptLog, sentAt, createdAt } = await site.reaches(id, "sent");
    const entry = {
      node: expect.stringMatching(`^agent plant .*-${agent.child.pid}-`),
      bodySha256: hash("sha256", body),
    };
    expect(attemptLog).toMatchObject([
      { ...entry, outcome: "retrying", responseStatus: 503 },
      { ...entry, outcome: "sent", excerpt: "thanks" },
    ]);
    const times = [createdAt, attemptLog[0].startedAt, attemptLog[1].startedAt, sentAt];
    expect(times).toEqual(times.toSorted());
    expect(site.receiver.requests.map((request) => request.body)).toEqual([Buffer.from(body), Buffer.from(body)]);

    const agents = async () => (await site.status()).nodes.filter(({ agentTag }) => agentTag);
    expect(await agents()).toMatchObject([{ agentTag: "plant", media: ["webhook", "sftp"] }]);
    await agent.kill();
    expect(await agents()).toEqual([]);
  });

  test("an email waits for an agent that has a mail transport, and keeps its attachment", async () => {
    const smtp = await startSmtp();
    onTestFinished(() => smtp.close());
    const site = await siteOn(store, 200, { medium: "email" });
    await site.connect({ address: "stores@plant.example" });
    await site.agent().waitFor(/connected/);
    const pdf = Buffer.from(Array.from({ length: 2000 }, (_, n) => n % 256));
    const attachments = [{ name: "注文.pdf", contentType: "application/pdf", base64: pdf.toString("base64") }];
    const id = await site.enqueue("A-1", { subject: "Order", htmlBody: "<p>Grüße</p>", attachments });
    expect((await site.status()).unserved[0].message).toContain("with a mail transport");

    site.agent(smtp.env);
    expect((await site.reaches(id, "sent")).attempts).toBe(1);
    const mail = await simpleParser(smtp.mails[0].raw);
    expect(smtp.mails[0].to).toEqual(["stores@plant.example"]);
    expect(mail).toMatchObject({ html: "<p>Grüße</p>", attachments: [{ filename: "注文.pdf", content: pdf }] });
  });

  test.skipIf(!sshdProgram)("a file goes to an SFTP server that only the agent has a login for", async () => {
    const sshd = await startSshd(sshdProgram);
    onTestFinished(() => sshd.close());
    const site = await siteOn(store, 200, { medium: "sftp", path: "/{idempotencyKey}.csv" });
    await site.connect({ address: sshd.address, credential: "BANK" });
    const origins = [`sftp://127.0.0.1:${sshd.port}`];
    site.agent({ MEMQL_OUTBOUND_CREDENTIAL_BANK: JSON.stringify({ ...sshd.credential, origins }) });
    await site.reaches(await site.enqueue("may", { body: "a;1\r\n" }), "sent");
    expect(readFileSync(join(sshd.folder, "may.csv"), "utf8")).toBe("a;1\r\n");
  });

  test("a node that could reach the address leaves a tagged row alone, until the tag is taken off", async () => {
    const erp = await receiving(200);
    const site = await siteOn(store, 200, {}, { env: { MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: erp.url } });
    await site.connect({ address: erp.url });
    const id = await site.enqueue();
    await site.runtime.drain();
    expect([await site.show(id), erp.connections]).toMatchObject([{ status: "pending", attempts: 0 }, 0]);
    await site.connect({ address: erp.url, agentTag: undefined });
    expect((await site.reaches(id, "sent")).attemptLog[0].node).toBe(site.runtime.platform.node);
  });

  test("a paused connection waits, and a re-tagged one goes to the other agent", async () => {
    const site = await siteOn(store);
    site.agent();
    await site.reaches(await site.enqueue("first"), "sent");
    await site.connect({ code: "other" });
    const afterAnotherRow = async (id, key) => {
      await site.reaches(await site.enqueue(key, { connection: "other" }), "sent");
      return (await site.show(id)).attempts;
    };

    await site.connect({ paused: true });
    const id = await site.enqueue("held");
    expect(await afterAnotherRow(id, "while paused")).toBe(0);
    await site.connect({ agentTag: "office" });
    expect(await afterAnotherRow(id, "while re-tagged")).toBe(0);
    site.agent({}, "office");
    expect((await site.reaches(id, "sent")).attemptLog).toMatchObject([
      { node: expect.stringMatching(/^agent office /) },
    ]);
  });

  test("credentials stay on the agent, and go only to their origins", async () => {
    const secret = "s3cret-of-the-plant";
    const echo = ({ headers }) => ({ body: `you sent ${headers.authorization}` });
    const env = { MEMQL_OUTBOUND_CREDENTIAL_NODES: "a-credential-of-the-node" };
    const site = await siteOn(store, echo, { auth: "bearer" }, { env });
    const elsewhere = await receiving(200);
    const proxy = await proxyTo(site.url, () => undefined);
    const agent = startAgent(proxy.url, {
      MEMQL_LOG_LEVEL: "trace",
      MEMQL_OUTBOUND_CREDENTIAL_ERP: JSON.stringify({ value: secret, origins: [site.receiver.url] }),
      MEMQL_OUTBOUND_CREDENTIAL_BARE: "lists-no-origins",
    });
    const through = async (code, fields, status) => {
      await site.connect({ code, ...fields });
      return site.reaches(await site.enqueue(code, { connection: code }), status);
    };

    await through("erp", { credential: "ERP" }, "sent");
    const failures = [
      await through("moved", { credential: "ERP", address: elsewhere.url }, "failed"),
      await through("bare", { credential: "BARE" }, "failed"),
      await through("nodes", { credential: "NODES" }, "failed"),
    ];
    expect(failures.map(({ errorClass }) => errorClass)).toEqual(["policy", "config", "config"]);
    expect(failures[1].lastError).toContain("must list its origins on an agent");
    expect(site.receiver.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${secret}`]);
    expect(elsewhere.connections).toBe(0);
    const reported = bodies(proxy).join();
    expect(reported).toContain("you sent");
    expect(reported + agent.output.stderr).not.toContain(secret);
    const { credentials } = (await site.status()).nodes.find(({ agentTag }) => agentTag);
    expect(credentials).toEqual({ BARE: true, ERP: true, NODES: false });
  });

  test("two agents behind two nodes deliver a backlog once each, and in order where it has a key", async () => {
    const site = await siteOn(store, 200, { delivery: "atLeastOnce" });
    const nodes = [site.url, (await site.peer()).url];
    let turn = 0;
    const proxy = await proxyTo(site.url, ({ forward }) => forward(nodes[turn++ % 2]));
    const codes = Array.from({ length: 300 }, (_, n) => `erp ${n}`);
    await Promise.all(codes.map((code) => site.connect({ code })));
    const keys = Array.from({ length: 900 }, (_, n) => String(n));
    const isOrdered = (key) => key % 50 === 0;
    const args = (key) => ({
      ...{ channel: "orders", idempotencyKey: key, body: key },
      ...(isOrdered(key) ? { connection: "erp", orderKey: "one" } : { connection: codes[key % 300] }),
    });
    await site.runtime.batch(keys.map((key) => ({ name: "enqueueOutbound", args: args(key) })));
    startAgent(proxy.url);
    startAgent(proxy.url);
    await site.receiver.waitFor(keys.length);
    await eventually(async () => (await site.status()).counts.sent === keys.length);
    expect(bodies(site.receiver).toSorted()).toEqual(keys.toSorted());
    expect(bodies(site.receiver).filter(isOrdered)).toEqual(keys.filter(isOrdered));
  });

  test("large rows and large answers travel in parts that a proxy takes", async () => {
    const site = await siteOn(store, { body: "\u0001".repeat(70_000) });
    const sizes = { request: 0, answer: 0 };
    const proxy = await proxyTo(site.url, async ({ bytes, forward }) => {
      const answer = await forward();
      sizes.request = Math.max(sizes.request, bytes);
      sizes.answer = Math.max(sizes.answer, JSON.stringify(answer.body).length);
      return answer;
    });
    for (let n = 0; n < 40; n++) await site.enqueue(`A-${n}`, { body: "x".repeat(250_000) });
    startAgent(proxy.url);
    await eventually(async () => (await site.status()).counts.sent === 40);
    expect(site.receiver.requests.length).toBe(40);
    expect(sizes.request).toBeLessThan(1_000_000);
    expect(sizes.answer).toBeLessThan(6_000_000);
  });
});
