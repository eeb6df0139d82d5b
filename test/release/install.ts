/** Installs the package as a stranger would, from a tarball and from a git URL, and uses it. The git URL gives HEAD. */
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { OUTSIDE, ROOT } from "../support/built.ts";
import { type Receiver, startReceiver } from "../support/receiver.ts";

const { devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const TOOLS = ["typescript", "@types/node"].map((name) => `${name}@${devDependencies[name]}`);
const env = { ...OUTSIDE, MEMQL_HTTP_ADDRESS: "127.0.0.1:0" };

const binary = (folder: string, name = "memql-outbound") => join(folder, "node_modules", ".bin", name);

async function run(cwd: string, program: string, ...args: string[]) {
  return (await promisify(execFile)(program, args, { cwd, env, timeout: 20 * 60_000 })).stdout;
}

async function checkDelivery(folder: string, receiver: Receiver) {
  const cli = (...args: string[]) => run(folder, binary(folder), ...args);
  await cli("init", "--port", String(receiver.port));
  await cli("call", 'greet(name: "Ada")');
  await cli("drain");
  assert.deepEqual(
    receiver.requests.map(({ body }) => JSON.parse(String(body)).text),
    ["Hello, Ada!"],
  );
  assert.equal(JSON.parse(await cli("call", "greetings"))[0].delivered, true);
}

async function checkConsole(folder: string) {
  const node = spawn(binary(folder), ["serve"], { cwd: folder, env, timeout: 120_000 });
  const ended = once(node, "close");
  try {
    let log = "";
    const origin = await new Promise<string>((resolve, reject) => {
      node.stderr.on("data", (chunk) => {
        log += chunk;
        const [, url] = /"url":"([^"]+)"/.exec(log) ?? [];
        if (url) resolve(url);
      });
      ended.then(() => reject(new Error(`serve ended:\n${log}`)));
    });
    const page = await fetch(`${origin}/console`);
    const assets = [...(await page.text()).matchAll(/(?:src|href)="([^"]+\.(?:js|css))"/g)].map(([, path]) => path);
    assert.ok(page.ok && assets.some((path) => path.endsWith(".js")), "the console's page names no script");
    for (const path of assets) assert.equal((await fetch(new URL(path, page.url))).status, 200, path);
  } finally {
    node.kill();
  }
  assert.deepEqual(await ended, [0, null]);
}

async function checkTypeScript(folder: string, receiver: Receiver) {
  await run(folder, binary(folder), "types", "--out", "memql.d.ts");
  copyFileSync(new URL("application.ts", import.meta.url), join(folder, "application.ts"));
  const compilerOptions = { strict: true, module: "nodenext", types: ["node"], skipLibCheck: false };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  await run(folder, binary(folder, "tsc"));
  assert.equal(await run(folder, process.execPath, "application.js"), "GRACE\n");
  assert.match(String(receiver.requests.at(-1)?.body), /Hello, Grace!/);
}

async function check(folder: string, source: string) {
  const receiver = await startReceiver();
  const steps = {
    installs: () => run(folder, "npm", "install", "--no-audit", "--no-fund", source, ...TOOLS),
    "delivers after init": () => checkDelivery(folder, receiver),
    "serves the console": () => checkConsole(folder),
    "imports into strict TypeScript, whose generated types reject wrong calls": () => checkTypeScript(folder, receiver),
  };
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, type: "module" }));
  console.log(source);
  try {
    for (const [claim, step] of Object.entries(steps)) {
      await step();
      console.log(`  ${claim}`);
    }
  } finally {
    await receiver.close();
  }
}

const scratch = mkdtempSync(join(tmpdir(), "memql-install-"));
try {
  const packed = await run(ROOT, "npm", "pack", "--silent", "--pack-destination", scratch);
  await check(join(scratch, "from-tarball"), join(scratch, packed.trim().split("\n").at(-1) ?? ""));
  await check(join(scratch, "from-git"), `git+${pathToFileURL(ROOT).href.replace(/\/$/, "")}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
