/** How the time and memory of checking grow with a pack. Each size runs in a fresh process, with no cache. */
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));

const CHILD = `
import { loadProgram, readPack } from "./dist/dsl/index.js";
const [{ text }] = readPack("packs/shop", "shop");
const names = /\\b(order|placeOrder|setOrderStatus|ordersByStatus|notifyShipped|onShipped|onDelivered)\\b/g;
const linesEach = text.split("\\n").length - 1;
const copies = Math.ceil(Number(process.argv[1]) / linesEach);
const pack = Array.from({ length: copies }, (_, copy) => text.replace(names, "$1" + copy)).join("");
const sources = [...readPack("packs/platform", "platform"), { pack: "shop", path: "shop.memql", text: pack }];
const start = performance.now();
const { automations } = loadProgram({ sources, cache: false });
const seconds = (performance.now() - start) / 1000;
if (automations.size !== copies * 2) throw new Error("the pack was not checked whole");
console.log(JSON.stringify({ lines: copies * linesEach, seconds, peakMegabytes: process.resourceUsage().maxRSS / 1024 }));
`;

export interface CheckingResult {
  lines: number;
  seconds: number;
  peakMegabytes: number;
}

/** Checks one file that holds renamed copies of the example pack. Needs `npm run build`. */
export function benchChecking(sizes = [2000, 5000, 10_000, 20_000]): CheckingResult[] {
  return sizes.map((lines) => {
    const args = ["--input-type=module", "--eval", CHILD, String(lines)];
    return JSON.parse(execFileSync(process.execPath, args, { cwd: root, encoding: "utf8" }));
  });
}
