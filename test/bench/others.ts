/** The figures that have no peer. */
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { needs } from "../support/programs.ts";
import { benchAgent } from "./agent.ts";
import { benchChecking } from "./checking.ts";
import { median, shown } from "./figures.ts";
import { benchHttpStaging } from "./http.ts";
import { benchGraph, benchSftp, benchSmtp } from "./roads.ts";

function coldCallSeconds() {
  const cwd = mkdtempSync(join(tmpdir(), "memql-bench-"));
  cpSync("packs/shop", join(cwd, "packs/shop"), { recursive: true });
  const times = Array.from({ length: 11 }, (_, n) => {
    const call = `placeOrder(orderId: "${n}", email: "ada@example.com")`;
    const began = performance.now();
    execFileSync(process.execPath, [resolve("dist/outbound/cli/main.js"), "call", call], { cwd });
    return (performance.now() - began) / 1000;
  });
  rmSync(cwd, { recursive: true });
  return median(times);
}

export const OTHER_SECTIONS = {
  async language() {
    console.log("\n### The language\n");
    for (const { lines, seconds, peakMegabytes } of benchChecking()) {
      console.log(`- checking ${lines} lines with no cache: ${shown(seconds)} s, ${shown(peakMegabytes)} MB`);
    }
    console.log(`- a call from a cold process: ${shown(coldCallSeconds())} s`);
  },
  async http() {
    console.log("\n### Staging over HTTP from 64 clients, a second\n");
    const { bare, product } = await benchHttpStaging();
    console.log(`- ${shown(product)}, against ${shown(bare)} for a bare fastify route: ${shown(product / bare)}`);
  },
  async roads() {
    console.log("\n### Other roads, rows a second\n");
    console.log(`- SMTP: ${shown(await benchSmtp(5000))}`);
    console.log(`- Graph: ${shown(await benchGraph(10_000))}`);
    if (needs("sshd", "the SFTP figure")) console.log(`- SFTP: ${shown(await benchSftp(2000))}`);
    console.log(`- an agent, at least once: ${shown(await benchAgent(30_000))}`);
    console.log(`- an agent, at most once: ${shown(await benchAgent(5000, "atMostOnce"))}`);
  },
};
