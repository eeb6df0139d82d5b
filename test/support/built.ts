import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const MAIN = `${ROOT}dist/outbound/cli/main.js`;

/** The environment without the developer's own settings, which may name a real database. */
export const OUTSIDE = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("MEMQL_")));
