import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { freePort } from "./postgres.ts";
import { sshKeyPair } from "./ssh-keys.ts";

/**
 * Root hands over to a plain user: sshd then needs nothing outside its folder, and file permissions apply.
 * Not `nobody`, which systemd reports as locked.
 */
function account() {
  const { username, uid, gid } = userInfo();
  if (uid !== 0) return { username, uid, gid };
  const id = (flag: string) => Number(execFileSync("id", [flag, "daemon"]));
  return { username: "daemon", uid: id("-u"), gid: id("-g") };
}

async function listen(program: string, config: string, owner: { uid: number; gid: number }, tries = 3) {
  const port = await freePort();
  const child = spawn(program, ["-D", "-e", "-f", config, "-p", String(port)], {
    ...owner,
    cwd: "/",
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  const listening = await new Promise((resolve, reject) => {
    child.stderr.on("data", (text) => {
      log = (log + text).slice(-4000);
      if (log.includes("Server listening")) resolve(true);
    });
    child.once("error", reject).once("close", () => resolve(false));
  });
  if (listening) return { port, child };
  // Another process may have taken the port in between.
  if (tries > 1) return listen(program, config, owner, tries - 1);
  throw new Error(`sshd did not start: ${log}`);
}

/** OpenSSH's server on loopback, for SFTP alone. `program` is its full path, from `needs("sshd", …)`. */
export async function startSshd(program: string) {
  const { username, uid, gid } = account();
  const home = mkdtempSync(join(tmpdir(), "memql-sshd-"));
  const folder = join(home, "in");
  const hostKeys = { ed25519: sshKeyPair(), ecdsa: sshKeyPair("ecdsa"), rsa: sshKeyPair("rsa") };
  const userKey = sshKeyPair();
  const config = [
    "ListenAddress 127.0.0.1",
    "PidFile none",
    ...Object.keys(hostKeys).map((type) => `HostKey ${join(home, type)}`),
    `AuthorizedKeysFile ${join(home, "authorized_keys")}`,
    "AuthenticationMethods publickey",
    "StrictModes no",
    "UsePAM no",
    "DisableForwarding yes",
    "Subsystem sftp internal-sftp",
    `ForceCommand internal-sftp -d ${home}`,
  ];
  mkdirSync(folder);
  writeFileSync(join(home, "config"), `${config.join("\n")}\n`);
  writeFileSync(join(home, "authorized_keys"), `${userKey.public}\n`);
  for (const [type, pair] of Object.entries(hostKeys)) writeFileSync(join(home, type), pair.private, { mode: 0o600 });
  for (const name of ["", ...readdirSync(home)]) chownSync(join(home, name), uid, gid);

  const { port, child } = await listen(program, join(home, "config"), { uid, gid });
  const kill = () => child.kill();
  process.once("exit", kill);
  const address = `sftp://127.0.0.1:${port}${folder}`;
  const credential = { username, privateKey: userKey.private, hostKey: hostKeys.ed25519.public };
  return {
    port,
    home,
    /** Where `address` points. */
    folder,
    address,
    credential,
    hostKeys,
    /** The settings that admit `address`, with its credential under the name `BANK`. */
    env: {
      MEMQL_OUTBOUND_SFTP_ALLOWLIST: address,
      MEMQL_OUTBOUND_PRIVATE_HOSTS: "127.0.0.1",
      MEMQL_OUTBOUND_CREDENTIAL_BANK: JSON.stringify(credential),
    },
    async close() {
      process.off("exit", kill);
      if (kill()) await once(child, "exit");
      rmSync(home, { recursive: true, force: true });
    },
  };
}
