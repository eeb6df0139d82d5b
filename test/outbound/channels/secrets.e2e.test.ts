import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { channelText } from "../../support/channels.ts";
import { receiving } from "../../support/courier.ts";
import { optionsFor } from "../../support/outbox.ts";
import { stores } from "../../support/stores.ts";
import { newSigningKey } from "../../support/tax-authority.ts";

const SECRETS = {
  bearer: "tok/Zq+91=xWv-b3arer",
  password: 'pass "w0rd" & more',
  apiKey: "key_51Hx9QmZ",
  clientSecret: "cl1ent~s3cret/+",
  accessToken: "acc3ss.t0ken.fetched",
  path: "T0KENinPATH",
  hmac: "plain-hmac-s3cret",
  signingKey: newSigningKey().slice("whsec_".length),
};
const FORMS = [
  (text) => text,
  encodeURIComponent,
  (text) => JSON.stringify(text).slice(1, -1),
  (text) => JSON.stringify(JSON.stringify(text)).slice(3, -3),
  (text) => Buffer.from(text).toString("base64url"),
  (text) => Buffer.from(text).toString("hex"),
];
const spelt = (...secrets) => secrets.flatMap((secret) => FORMS.map((form) => form(secret)));

/** Each channel's keys, and the secrets that its receiver knows. */
const CHANNELS = {
  bearer: [
    { auth: "bearer", credential: "BEARER", signing: "standardWebhooks", signingCredential: "KEY" },
    "bearer",
    "signingKey",
  ],
  basic: [
    { auth: "basic", credential: "LOGIN", signing: "hmacSha256", signatureHeader: "X-Sig", signingCredential: "HMAC" },
    "password",
    "hmac",
  ],
  header: [{ auth: "header", authHeader: "X-Api-Key", credential: "API_KEY" }, "apiKey"],
  oauth: [{ auth: "oauth2", credential: "CLIENT" }, "clientSecret", "accessToken"],
  chat: [{ address: "credential:CHAT" }, "path"],
};
const REPLIES = ["200", "401", "500", "504", "reset"];

/** A node of its own, so that all that it writes can be read: it delivers, then prints all that an operator can see. */
const NODE = `
  import { open } from "./outbound/index.ts";
  const [options, rows] = JSON.parse(process.argv[1]);
  const outbox = await open({ ...options, env: process.env });
  const receipts = await outbox.callMany("enqueueOutbound", rows);
  await outbox.drain();
  const { operations } = outbox;
  const cards = await Promise.all(receipts.map(({ id }) => operations.show(id)));
  const logs = await outbox.callMany("outboundAttempts", receipts.map(({ id }) => ({ requestId: id })));
  console.log(JSON.stringify({ cards, logs, list: await operations.list(), status: await operations.status() }));
  await outbox.close();`;

async function everythingIn(store, database) {
  if (store.name === "sqlite") {
    return [database, `${database}-wal`]
      .filter(existsSync)
      .map((file) => readFileSync(file, "latin1"))
      .join("");
  }
  const tables = await store.query(database, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()");
  const rows = await Promise.all(tables.map(({ tablename }) => store.query(database, `SELECT * FROM "${tablename}"`)));
  return rows.flat().flatMap(Object.values).map(String).join("\n");
}

describe.each(stores)("$name", (store) => {
  test("no secret reaches the database, the log or any output, though the receiver echoes them all", async () => {
    const receiver = await receiving(({ url, headers, body }) => {
      if (url === "/token") return { body: { access_token: SECRETS.accessToken } };
      const { channel, reply } = JSON.parse(String(body));
      const [, ...names] = CHANNELS[channel];
      const echo = spelt(...names.map((name) => SECRETS[name]));
      return reply === "reset"
        ? reply
        : { status: Number(reply), body: { id: SECRETS[names[0]], said: "echo", echo, url, headers } };
    });
    const pack = Object.entries(CHANNELS)
      .map(([name, [keys]]) => channelText(name, { address: receiver.url, externalId: "id", maxAttempts: 1, ...keys }))
      .join("");
    const credentials = {
      BEARER: SECRETS.bearer,
      KEY: `whsec_${SECRETS.signingKey}`,
      LOGIN: JSON.stringify({ username: "ada", password: SECRETS.password }),
      HMAC: SECRETS.hmac,
      API_KEY: SECRETS.apiKey,
      CLIENT: JSON.stringify({
        tokenUrl: `${receiver.url}/token`,
        clientId: "shop",
        clientSecret: SECRETS.clientSecret,
      }),
      CHAT: `${receiver.url}/hooks/${SECRETS.path}`,
    };
    const { env, ...options } = await optionsFor(store, {
      pack,
      env: {
        MEMQL_LOG_LEVEL: "trace",
        MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: receiver.url,
        ...Object.fromEntries(
          Object.entries(credentials).map(([name, value]) => [`MEMQL_OUTBOUND_CREDENTIAL_${name}`, value]),
        ),
      },
    });
    const rows = Object.keys(CHANNELS).flatMap((channel) =>
      REPLIES.map((reply) => ({ channel, idempotencyKey: reply, body: JSON.stringify({ channel, reply }) })),
    );
    const args = ["--input-type=module", "-e", NODE, JSON.stringify([options, rows])];
    const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { env });
    const stored = await everythingIn(store, options.database);

    const statuses = ["sent", "failed", "failed", "inDoubt", "inDoubt"];
    expect(JSON.parse(stdout).cards.map(({ status }) => status)).toEqual(Object.keys(CHANNELS).flatMap(() => statuses));
    expect(stored).toContain('{"id":"[redacted]","said":"echo"');
    expect(stderr).toContain("HTTP 401");
    expect(stderr).not.toContain("echo");
    const sought = spelt(...Object.values(SECRETS), `ada:${SECRETS.password}`);
    for (const text of [stored, stdout, stderr]) expect(sought.filter((form) => text.includes(form))).toEqual([]);
  });
});
