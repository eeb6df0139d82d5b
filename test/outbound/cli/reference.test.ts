import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ROOT } from "../../support/built.ts";
import { cliOn, runCli, wordsOf } from "../../support/cli.ts";
import { folderWith, sqlite } from "../../support/stores.ts";

const PAGE = readFileSync(`${ROOT}docs/operations.md`, "utf8");

const captured = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);
const rowsUnder = (head) => captured(PAGE.split(`\n| ${head} |`)[1].split("\n\n")[0], /^\| `(.*)$/gm);

/** Each command with its options, as `--help` gives them. */
async function helpOn(path: string[]) {
  const { stdout } = await runCli([...path, "--help"]);
  const commands = captured(stdout.split("\nOptions:")[1], /^ {2}(?!help)([a-z]+) /gm);
  if (commands.length > 0) return (await Promise.all(commands.map((name) => helpOn([...path, name])))).flat();
  return [[path.join(" "), captured(stdout, /^ {2}(--[a-z-]+)/gm).sort()]];
}

test("docs/operations.md lists exactly the commands and options that exist", async () => {
  const filters = rowsUnder("filter").join(" ");
  const documented = rowsUnder("command").map((row) => {
    const [command, options] = row.split("|");
    return [/^[a-z]+( [a-z]+)?/.exec(command)[0], captured(options.replace("filters", filters), /(--[a-z-]+)/g).sort()];
  });
  expect(Object.fromEntries(documented)).toEqual(Object.fromEntries(await helpOn([])));
});

test("its example calls run on the shop pack", async () => {
  const cli = await cliOn(sqlite, { packs: `${ROOT}packs` });
  const cwd = folderWith({ "orders.jsonl": '{"orderId": "A-3", "email": "cy@customer.example"}\n' });
  let printed;
  for (const line of captured(PAGE, /^memql-outbound (.*)$/gm)) printed = await cli.json(wordsOf(line), { cwd });
  expect(printed.map(({ id }) => id)).toEqual(["A-1", "A-2", "A-3"]);
});
