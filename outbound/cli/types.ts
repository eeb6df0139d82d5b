import { writeFileSync } from "node:fs";
import { generateTypes } from "../../dsl/index.ts";
import { loadProductPacks } from "./check.ts";
import { print } from "./terminal/output.ts";

export async function types({ out }: { out?: string }): Promise<void> {
  const text = generateTypes(loadProductPacks());
  if (out === undefined) await print(text.trimEnd());
  else writeFileSync(out, text);
}
