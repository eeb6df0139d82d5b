import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { makeCertificates } from "./certificates.ts";

/** The `tls` of `startSmtp` and `startGraph`. Check `needs("openssl", …)` first, and call `remove` at the end. */
export function makeMailTls() {
  const { ca, server } = makeCertificates();
  const folder = mkdtempSync(join(tmpdir(), "memql-mail-ca-"));
  const caFile = join(folder, "ca.pem");
  writeFileSync(caFile, ca);
  return { ...server, caFile, remove: () => rmSync(folder, { recursive: true }) };
}
