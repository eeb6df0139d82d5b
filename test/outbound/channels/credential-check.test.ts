import { expect, test } from "vitest";
import { checkCredentials } from "../../../outbound/channels/credential-check.ts";
import { onChannel, settingsWith } from "../../support/courier.ts";

const channelOf = (keys) => onChannel({ address: "https://a.example", ...keys }).addressing.channel;
const KEY = `whsec_${btoa("hunter2".repeat(4))}`;
const SFTP = { medium: "sftp", address: "sftp://bank.example/in", credential: "C" };

test.each([
  [{ auth: "bearer", credential: "C" }, "hunter2", undefined],
  [{ auth: "bearer", credential: "C" }, "", "set MEMQL_OUTBOUND_CREDENTIAL_C"],
  [{ auth: "bearer", credential: "C" }, { value: "hunter2", origins: ["https://b.example"] }, "origins"],
  [{ auth: "basic", credential: "C" }, "hunter2", "user:password"],
  [{ auth: "oauth2", credential: "C" }, { tokenUrl: "https://a.example", clientSecret: "hunter2" }, '"clientId"'],
  [{ signing: "standardWebhooks", signingCredential: "C" }, KEY, undefined],
  [{ signing: "standardWebhooks", signingCredential: "C" }, `${KEY},hunter2`, "key 2"],
  [{ tlsCredential: "C" }, "hunter2", "not usable for TLS"],
  [{ address: "credential:C" }, "https://chat.example/hunter2", undefined],
  [{ address: "credential:C" }, "chat.example/hunter2", "not an http(s) URL"],
  [SFTP, { username: "ada", password: "hunter2" }, '"hostKey"'],
  [SFTP, { username: "ada", password: "hunter2", hostKey: `SHA256:${"A".repeat(43)}` }, undefined],
])("a channel with %j and the credential %j has the problem %s", async (keys, C, problem) => {
  const checks = await checkCredentials(settingsWith({ credentials: { C } }), [channelOf(keys)], []);
  expect(checks).toMatchObject([
    { name: "C", namedBy: "channel invoices", problem: problem && expect.stringContaining(problem) },
  ]);
  expect(JSON.stringify(checks)).not.toContain("hunter2");
});

test("a connection's credential must fit one channel of its medium, and an agent's is not looked for", async () => {
  const channels = [channelOf({ auth: "oauth2" }), channelOf({ auth: "basic" })];
  const connections = [
    { code: "fits", address: "https://a.example", credential: "LOGIN" },
    { code: "misfits", address: "https://a.example", credential: "TOKEN" },
    { code: "plant", address: "https://a.example", credential: "THEIRS", agentTag: "plant" },
  ];
  const settings = settingsWith({ credentials: { LOGIN: "ada:hunter2", TOKEN: "hunter2" } });
  expect(await checkCredentials(settings, channels, connections)).toEqual([
    { name: "LOGIN", namedBy: "connection fits", key: "credential" },
    { name: "TOKEN", namedBy: "connection misfits", key: "credential", problem: expect.stringContaining("tokenUrl") },
  ]);
});
