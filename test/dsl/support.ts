import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { compileExpression, loadProgram, PackError, readPack, Scope } from "../../dsl/index.ts";
import { channelExtension } from "../../outbound/channels/declaration.ts";
import { SIGNATURES } from "../../outbound/rows/signatures.ts";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const shop = readFileSync(`${root}packs/shop/orders.memql`, "utf8");
export const NOW = "2030-01-31T09:00:00.000Z";

const platform = readPack(`${root}packs/platform`, "platform");

/** One pack's text, or the text of several by the pack's name. */
export type Packs = string | Record<string, string>;

export function sourcesOf(packs: Packs) {
  const entries = Object.entries(typeof packs === "string" ? { shop: packs } : packs);
  return entries.map(([pack, text]) => ({ pack, path: `${pack}.memql`, text }));
}

/** With the platform pack, the `channel` declaration and the natives. */
export function load(packs: Packs) {
  return loadProgram({
    sources: [...platform, ...sourcesOf(packs)],
    natives: Object.values(SIGNATURES),
    extensions: [channelExtension],
    eventless: ["v1:platform:outboundAttempt"],
    cache: false,
  });
}

export const loadAlone = (packs: Packs) => loadProgram({ sources: sourcesOf(packs), cache: false });

export function diagnosticsOf(packs: Packs, loader = load) {
  try {
    loader(packs);
    return [];
  } catch (error) {
    if (error instanceof PackError) return error.diagnostics;
    throw error;
  }
}

export const messagesOf = (packs: Packs) => diagnosticsOf(packs, loadAlone).map(({ message }) => message);

/** Parses, checks and runs one expression. The checker knows nothing of the arguments' types. */
export function evaluate(expression: string, args = {}, steps = 0) {
  const declared = Object.keys(args).map((name) => `${name} any`);
  const logic = loadAlone(`logic test {\nargs { ${declared.join(", ")} }\nreturn (${expression}\n)\n}`).callables.get(
    "test",
  );
  const scope = new Scope(logic.source);
  scope.declare("args");
  const run = { now: NOW, variables: new Map([["REGION", "eu"]]), steps };
  return compileExpression(logic.body[0].value, scope)({ slots: [args], run });
}
