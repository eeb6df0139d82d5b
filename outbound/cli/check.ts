import { messageOf, PackError, type Program } from "../../dsl/index.ts";
import { loadEnvironment } from "../environment.ts";
import { loadPacks } from "../program.ts";
import type { JsonOption } from "./options.ts";
import { counted, print, printJson } from "./terminal/output.ts";

/** Reads no other setting, so that packs can be checked where nothing else is set up. */
export function loadProductPacks(): Program {
  return loadPacks(loadEnvironment(process.cwd(), process.env).MEMQL_PACKS?.trim() || undefined);
}

export function packNames({ concepts, callables, automations, declarations }: Program): string[] {
  const declared = [...concepts.values(), ...callables.values(), ...automations.values(), ...declarations];
  const packs = new Set(declared.flatMap((one) => ("source" in one ? one.source.pack : [])));
  packs.delete("platform");
  return [...packs].sort();
}

export function packsText(packs: string[]): string {
  if (packs.length === 0)
    return 'no packs here, besides the built-in one; set MEMQL_PACKS, or run "memql-outbound init"';
  return `no errors in ${counted(packs.length, "pack")}: ${packs.join(", ")}`;
}

export async function check({ json }: JsonOption): Promise<void> {
  try {
    const packs = packNames(loadProductPacks());
    await (json ? printJson({ ok: true, packs, diagnostics: [] }) : print(packsText(packs)));
  } catch (error) {
    const diagnostics = error instanceof PackError ? error.diagnostics : [{ message: messageOf(error) }];
    if (json) await printJson({ ok: false, diagnostics });
    throw error;
  }
}
