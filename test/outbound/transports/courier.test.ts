import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

test("making a courier loads no transport's library", () => {
  const script = `
    import { createRequire } from "node:module";
    import { readSettings } from "./outbound/settings.ts";
    import { createCourier } from "./outbound/transports/courier.ts";
    createCourier(readSettings({ MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST: "https://a.example" }), {});
    console.log(Object.keys(createRequire(import.meta.url).cache).join("\\n"));`;
  const loaded = String(execFileSync(process.execPath, ["--input-type=module", "-e", script]));
  expect(loaded).toContain("ipaddr.js");
  expect(loaded).not.toMatch(/node_modules.(undici|nodemailer|ssh2|@azure)/);
});
