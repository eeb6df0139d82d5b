import { connect } from "node:net";
import ssh2, { type AnyAuthMethod, type AuthHandlerMiddleware, type Client, type SFTPWrapper } from "ssh2";
import { guardedLookup } from "../../policy/addresses.ts";
import { Refusal } from "../../policy/refusal.ts";
import type { RemoteFile } from "../../policy/sftp.ts";
import type { Link } from "../sessions/link.ts";
import type { Protocol } from "../sessions/pool.ts";
import { fingerprintOf, type Login } from "./login.ts";

export interface Session {
  client: Client;
  sftp: SFTPWrapper;
}

export class LoginRefused extends Error {
  override readonly name = "LoginRefused";
}

/** Tries the key and the password once each, in the order that the server allows, since it may ask for both. */
function authenticator({ username, password, key }: Login, refuse: () => void): AuthHandlerMiddleware {
  const untried: AnyAuthMethod[][] = [];
  if (key) untried.push([{ type: "publickey", username, key }]);
  if (password !== undefined) {
    untried.push([
      { type: "password", username, password },
      {
        type: "keyboard-interactive",
        username,
        prompt: (_name, _text, _language, prompts, answer) => answer(prompts.map(() => password)),
      },
    ]);
  }
  return (allowed: string[] | null, _partial, next) => {
    if (allowed === null) return next({ type: "none", username });
    for (const [index, ways] of untried.entries()) {
      const way = ways.find(({ type }) => allowed.includes(type));
      if (way === undefined) continue;
      untried.splice(index, 1);
      return next(way);
    }
    refuse();
  };
}

async function openSession(link: Link, server: string, login: Login): Promise<Session> {
  const client = new ssh2.Client();
  const refuseHost = (shown: string): void => {
    const fix = `if its owner confirms the change, correct "hostKey" in credential ${login.credentialName}`;
    link.destroy(
      new Refusal("config", `${server} did not show the pinned host key (${shown}), so nothing was sent; ${fix}`),
    );
  };
  const refuseLogin = (): void =>
    link.destroy(new LoginRefused(`${server} refused the login; check credential ${login.credentialName}`));
  client.on("change password", refuseLogin);
  client.on("error", (error) => {
    if (error.message.includes("no matching host key format")) refuseHost("it has none of that type");
    else link.destroy(error);
  });
  await link.request((done) =>
    client.once("ready", done).connect({
      sock: link.socket,
      username: login.username,
      readyTimeout: 0,
      algorithms: { serverHostKey: login.hostKeyAlgorithms },
      authHandler: authenticator(login, refuseLogin),
      hostVerifier: (key: Buffer) => {
        const pinned = login.fingerprints.includes(fingerprintOf(key));
        if (!pinned) refuseHost(`it showed ${fingerprintOf(key)}`);
        return pinned;
      },
    }),
  );
  const sftp = await link.request<SFTPWrapper>((done) => client.sftp(done));
  sftp.on("error", (error: Error) => link.destroy(error)).on("end", () => link.destroy());
  return { client, sftp };
}

export function sftpProtocol({ host, port, reach }: RemoteFile, login: Login): Protocol<Session> {
  return {
    dial: () => connect({ host, port, noDelay: true, lookup: guardedLookup(reach) }),
    open: (link) => openSession(link, `${host}:${port}`, login),
    quit: ({ client }) => client.end(),
  };
}
