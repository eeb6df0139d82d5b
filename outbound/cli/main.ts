#!/usr/bin/env node
/** The commands and their options. Each command's code is loaded only when it runs. */
import { createRequire } from "node:module";
import { Command, Option } from "commander";
import { RESOLUTIONS } from "../states.ts";
import { fail } from "./failure.ts";
import { days, json, LISTEN_PORT, onRows, runIds, wholeNumber, withFilters, withPaging } from "./options.ts";

const NOTE = "why, for the attempt log";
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
  .addOption(
    new Option("--file <path>", "one call per JSON Lines record, all or nothing; - is stdin").conflicts("args"),
  )
  .addOption(new Option("--all", "follow a query's pages to the end").conflicts(["file", "dryRun"]))
  .option("--dry-run", "show what it and its automations would write, then roll back")
  .action(async (text, options) => (await import("./call.ts")).call(text, options));

program.commandsGroup("Write packs:");
program
  .command("init")
  .description("write a first pack and a .env here; overwrites nothing")
  .option("--port <port>", "the port of the receiver that the pack sends to", wholeNumber(1, 65535), LISTEN_PORT)
  .action(async (options) => (await import("./init.ts")).init(options));
program
  .command("listen")
  .description("run a receiver on loopback that prints what it gets")
  .option("--port <port>", "0 takes a free one", wholeNumber(0, 65535), LISTEN_PORT)
  .option("--status <code>", "the HTTP status to answer with", wholeNumber(200, 599), 200)
  .addOption(json())
  .action(async (options) => (await import("./listen.ts")).listen(options));
program
  .command("check")
  .description("check the packs; needs no database")
  .addOption(json())
  .action(async (options) => (await import("./check.ts")).check(options));
program
  .command("types")
  .description("print TypeScript types for the packs' calls")
  .option("--out <file>", "write them to this file")
  .action(async (options) => (await import("./types.ts")).types(options));

program.commandsGroup("Operate:");
program
  .command("status")
  .description("count the rows, and say what is stuck")
  .addOption(json())
  .action(async (options) => (await import("./status.ts")).status(options));
program
  .command("doctor")
  .description("check settings, packs, database, mail login and credentials")
  .addOption(json())
  .action(async (options) => (await import("./doctor.ts")).doctor(options));
withPaging(withFilters(program.command("list")))
  .description("list rows, newest first, without their bodies")
  .action(async (options) => (await import("./list.ts")).list(options));
program
  .command("show")
  .description("show one row, with its body and its attempt log")
  .argument("<id>")
  .addOption(json())
  .action(async (id, options) => (await import("./show.ts")).show(id, options));
onRows(program.command("retry"))
  .description("requeue failed, retrying or cancelled rows")
  .option("--note <text>", NOTE)
  .action(async (ids, options) => (await import("./retry.ts")).retry(ids, options));
onRows(program.command("cancel"))
  .description("cancel pending or retrying rows")
  .option("--note <text>", NOTE)
  .action(async (ids, options) => (await import("./cancel.ts")).cancel(ids, options));
onRows(program.command("resolve"))
  .description("settle rows in doubt, once you know what happened")
  .addOption(new Option("--as <outcome>", "notSent sends them again").choices(RESOLUTIONS).makeOptionMandatory())
  .option("--note <text>", NOTE)
  .action(async (ids, options) => (await import("./resolve.ts")).resolve(ids, options));
onRows(program.command("purge"))
  .description("remove old sent, failed and cancelled rows")
  .requiredOption("--older-than-days <days>", "counted from when a row was completed", days)
  .action(async (ids, options) => (await import("./purge.ts")).purge(ids, options));

const runs = program.command("runs").description("list, retry or discard parked automation runs");
withPaging(runs.command("list"))
  .description("list parked runs, oldest first")
  .action(async (options) => (await import("./runs.ts")).listRuns(options));
for (const [verb, effect] of [
  ["retry", "run parked runs again"],
  ["discard", "drop parked runs for good"],
] as const) {
  runs
    .command(verb)
    .description(effect)
    .argument("[ids...]", "from runs list", runIds)
    .option("--all", "every parked run")
    .addOption(json())
    .action(async (ids, options) => (await import("./runs.ts")).actOnRuns(`${verb}Runs`, ids, options));
}

const subscriptions = program.command("subscriptions").description("list or remove automations' subscriptions");
subscriptions
  .command("list")
  .description("list them, with whether a live node serves each")
  .addOption(json())
  .action(async (options) => (await import("./subscriptions.ts")).listSubscriptions(options));
subscriptions
  .command("remove")
  .description("drop one that no live node serves, with its waiting events")
  .argument("<automation>")
  .addOption(json())
  .action(async (name, options) => (await import("./subscriptions.ts")).removeSubscription(name, options));

program.commandsGroup("More:").helpCommand(true);

// A reader that has seen enough, as `head` has, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") fail(error);
  process.exit();
});
process.stderr.on("error", () => {});

await program.parseAsync().catch(fail);
