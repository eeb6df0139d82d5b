// Compiles the source into dist/ and puts the files that it reads at run time beside it.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, rmSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "vite";

const tsc = fileURLToPath(new URL("bin/tsc", import.meta.resolve("typescript/package.json")));

rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, [tsc], { stdio: "inherit" });
for (const folder of ["dsl", "engine", "outbound"]) {
  const filter = (path) => statSync(path).isDirectory() || /\.(ohm|sql)$/.test(path);
  cpSync(folder, `dist/${folder}`, { recursive: true, filter });
}
await build({ root: "outbound/operator/console" });
chmodSync("dist/outbound/cli/main.js", 0o755);
