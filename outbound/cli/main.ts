#!/usr/bin/env node
/** The commands and their options. Each command's code is loaded only when it runs. */
import { createRequire } from "node:module";
import { Command } from "commander";
import { fail } from "./failure.ts";
import { count, json, withFilters } from "./options.ts";

const { version, description } = createRequire(import.meta.url)("memql-outbound/package.json");

const program = new Command("memql-outbound")
  .description(description)
  .version(version)
  .exitOverride()
  .addHelpText("after", "\nSettings are MEMQL_* variables, from the environment or a .env in the working folder.");

program.commandsGroup("Deliver:");
program
  .command("serve")
  .description("run a node: worker, automations, schedules and HTTP")
  .action(async () => (await import("./serve.ts")).serve());
program
  .command("drain")
  .description("run automations and deliver until nothing is due, then exit")
  .addOption(json())
  .action(async (options) => (await import("./drain.ts")).drain(options));
program
  .command("agent")
  .description("deliver one tag's rows from inside another network, with no database")
  .requiredOption("--server <url>", "the address of a node's HTTP API")
  .requiredOption("--tag <tag>", "the agentTag of the connections to deliver")
  .action(async (options) => (await import("./agent.ts")).agent(options));
program
  .command("call")
  .description("call a query, mutation or logic, and print the result as JSON")
  .argument("<call>", "'name(argument: 1)', or a name alone")
  .option("--args <json>", "the arguments, as a JSON object")
  .action(async (text, options) => (await import("./call.ts")).call(text, options));

program.commandsGroup("Write packs:");
program
  .command("check")
  .description("check the packs; needs no database")
  .addOption(json())
  .action(async (options) => (await import("./check.ts")).check(options));

program.commandsGroup("Operate:");
program
  .command("status")
  .description("count the rows, and say what is stuck")
  .addOption(json())
  .action(async (options) => (await import("./status.ts")).status(options));
withFilters(program.command("list"))
  .description("list rows, newest first, without their bodies")
  .option("--limit <rows>", "how many to list", count, 50)
  .option("--all", "list every row that matches")
  .addOption(json())
  .action(async (options) => (await import("./list.ts")).list(options));
program
  .command("show")
  .description("show one row, with its body and its attempt log")
  .argument("<id>")
  .addOption(json())
  .action(async (id, options) => (await import("./show.ts")).show(id, options));

// A reader that has seen enough, as `head` has, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") fail(error);
  process.exit();
});
process.stderr.on("error", () => {});

await program.parseAsync().catch(fail);
