import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

/** Vite lists the licences of bundled code only, and the fonts' licence must travel with them too. */
const fontLicences = {
  name: "font-licences",
  generateBundle() {
    for (const font of ["inter", "jetbrains-mono"]) {
      const source = readFileSync(createRequire(import.meta.url).resolve(`@fontsource-variable/${font}/LICENSE`));
      this.emitFile({ type: "asset", fileName: `licences/${font}.txt`, source });
    }
  },
};

export default {
  // The page is served at /console, so console/FILE is the relative address of an asset.
  base: "./",
  logLevel: "warn",
  plugins: [fontLicences],
  build: {
    outDir: "../../../dist/outbound/operator/console",
    emptyOutDir: true,
    assetsDir: "console",
    // The page's content security policy admits no data: URL.
    assetsInlineLimit: 0,
    license: { fileName: "licences/code.md" },
  },
};
