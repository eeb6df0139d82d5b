import ssh2 from "ssh2";

/** A key pair in OpenSSH's formats. */
export function sshKeyPair(type: "ed25519" | "ecdsa" | "rsa" = "ed25519", passphrase?: string) {
  const bits = type === "rsa" ? 2048 : 256;
  const lock = passphrase === undefined ? {} : { passphrase, cipher: "aes256-ctr", rounds: 1 };
  for (;;) {
    const pair = ssh2.utils.generateKeyPairSync(type as "rsa", { bits, ...lock });
    // ssh2 writes an unreadable Ed25519 key when its first byte happens to be zero.
    if (!(ssh2.utils.parseKey(pair.private, passphrase) instanceof Error)) return pair;
  }
}
