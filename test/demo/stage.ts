/** Loopback servers and a node that delivers to them, run through the built command line. */

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { MAIN, OUTSIDE, ROOT } from "../support/built.ts";
import { startReceiver } from "../support/receiver.ts";
import { startSmtp } from "../support/smtp.ts";
import { startTaxAuthority } from "../support/tax-authority.ts";

const inRepository = (path: string) => join(ROOT, path);

function copyPacks(folder: string, hooks: string) {
  for (const pack of ["packs/shop", "packs/einvoice"])
    cpSync(inRepository(pack), join(folder, pack), { recursive: true });
  cpSync(inRepository("test/demo/receipts.memql"), join(folder, "packs/shop/receipts.memql"));
  const orders = join(folder, "packs/shop/orders.memql");
  writeFileSync(orders, readFileSync(orders, "utf8").replace("https://hooks.internal.example", hooks));
}

export async function setStage() {
  const [receiver, smtp, authority] = await Promise.all([startReceiver(), startSmtp(), startTaxAuthority()]);
  const cwd = mkdtempSync(join(tmpdir(), "memql-demo-"));
  copyPacks(cwd, receiver.url);
  const env = {
    ...OUTSIDE,
    ...smtp.env,
    MEMQL_HTTP_ADDRESS: "off",
    MEMQL_LOG_LEVEL: "error",
    MEMQL_OUTBOUND_STARTUP_DELAY_SECONDS: "0",
    MEMQL_OUTBOUND_BACKOFF_BASE_SECONDS: "0.5",
    MEMQL_OUTBOUND_HTTP_TIMEOUT_SECONDS: "5",
    MEMQL_OUTBOUND_EMAIL_ALLOWLIST: "customer.example",
    MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: `${receiver.url}/notify,${authority.url}`,
    MEMQL_OUTBOUND_CREDENTIAL_TAX_TOKEN: authority.token,
    MEMQL_OUTBOUND_CREDENTIAL_TAX_SIGNING: authority.signingKey,
  };
  const node = spawn(process.execPath, [MAIN, "serve"], { cwd, env, stdio: ["ignore", "ignore", "inherit"] });
  const ended = once(node, "close");
  return {
    receiver,
    smtp,
    authority,
    /** What the command prints, parsed. */
    async cli(...args: string[]) {
      return JSON.parse((await promisify(execFile)(process.execPath, [MAIN, ...args], { cwd, env })).stdout);
    },
    async close() {
      node.kill();
      await ended;
      await Promise.all([receiver.close(), smtp.close(), authority.close()]);
      rmSync(cwd, { recursive: true });
    },
  };
}
