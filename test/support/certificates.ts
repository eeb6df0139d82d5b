import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A new CA, with a certificate for 127.0.0.1 and localhost and one for a client. Check `needs("openssl", …)` first. */
export function makeCertificates() {
  const cwd = mkdtempSync(join(tmpdir(), "memql-certificates-"));
  const openssl = (command: string) => execFileSync("openssl", command.split(" "), { cwd, stdio: "pipe" });
  const read = (name: string) => readFileSync(join(cwd, name), "utf8");

  function issue(name: string, options: string) {
    const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`;
    openssl(`req -x509 ${key} -out ${name}.pem -days 2 -subj /CN=${name} ${options}`);
    return { cert: read(`${name}.pem`), key: read(`${name}.key`) };
  }

  try {
    const ca = issue("ca", "-addext keyUsage=keyCertSign").cert;
    const leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";
    const server = issue("server", `${leaf} -addext subjectAltName=IP:127.0.0.1,DNS:localhost`);
    const client = issue("client", leaf);
    const passphrase = "pfx-passphrase";
    const pfx = openssl(`pkcs12 -export -in client.pem -inkey client.key -passout pass:${passphrase}`);
    return { ca, server, client, clientPfx: { pfx: pfx.toString("base64"), passphrase } };
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
