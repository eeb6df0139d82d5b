import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PACKAGE_ROOT } from "../program.ts";
import { LISTEN_PORT } from "./options.ts";
import { print } from "./terminal/output.ts";

const PACK = join("packs", "hello", "hello.memql");
const IGNORED = ".env\nmemql.db*\nnode_modules/\n";

function packSettings(port: number): string {
  return `MEMQL_OUTBOUND_WEBHOOK_ALLOWLIST=http://127.0.0.1:${port}/hello\nMEMQL_VAR_HELLO_URL=http://127.0.0.1:${port}/hello`;
}

function environment(port: number): string {
  const token = (): string => randomBytes(24).toString("hex");
  return `# Settings for development. The real environment wins over this file.

# Nothing leaves unless its address is on an allowlist. This one is "memql-outbound listen".
${packSettings(port)}
MEMQL_OUTBOUND_STARTUP_DELAY_SECONDS=0

# The admin token opens the console; the API token lets an application make calls over HTTP.
MEMQL_ADMIN_TOKEN=${token()}
MEMQL_API_TOKEN=${token()}
`;
}

/** Gives false, and changes nothing, when the file exists. */
function create(path: string, text: string, mode?: number): boolean {
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(path, text, { flag: "wx", mode });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

export async function init({ port }: { port: number }): Promise<void> {
  const files: [path: string, text: string, advice: string, mode?: number][] = [
    [PACK, readFileSync(join(PACKAGE_ROOT, PACK), "utf8"), ""],
    [".env", environment(port), `; the pack needs these lines in it:\n${packSettings(port)}`, 0o600],
    [".gitignore", IGNORED, "; see that it lists .env and memql.db*"],
  ];
  for (const [path, text, advice, mode] of files) {
    await print(create(path, text, mode) ? `wrote ${path}` : `kept ${path} as it is${advice}`);
  }
  await print(`
Start a receiver in one terminal:
  npx memql-outbound listen${port === LISTEN_PORT ? "" : ` --port ${port}`}
and in another, write a row and deliver its webhook:
  npx memql-outbound call 'greet(name: "Ada")'
  npx memql-outbound drain`);
}
