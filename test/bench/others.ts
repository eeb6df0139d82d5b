/** The figures that have no peer. */
import { benchChecking } from "./checking.ts";

export const OTHER_SECTIONS = {
  async checking() {
    console.log("\n### Checking a pack, with no cache\n");
    for (const { lines, seconds, peakMegabytes } of benchChecking()) {
      console.log(`- ${lines} lines: ${seconds.toFixed(2)} s, ${peakMegabytes.toFixed(0)} MB`);
    }
  },
};
