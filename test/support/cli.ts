/** Runs the built command line as a child process. `npm run build` comes first. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { MAIN, OUTSIDE } from "./built.ts";
import { eventually, optionsFor, type Setup } from "./outbox.ts";
import { folderWith, type TestStore } from "./stores.ts";

export { MAIN };

export interface Place {
  /** By default, an empty folder. */
  cwd?: string;
  /** The only MEMQL_* variables that the child gets. */
  env?: Record<string, string | undefined>;
  /** Its stdin. */
  input?: string | Buffer;
}

/** Starts a command, and kills it when the test ends. */
export function startCli(args: string[], { cwd = folderWith(), env, input }: Place = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], { cwd, env: { ...OUTSIDE, ...env } });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  // A command may end without reading its input.
  child.stdin.on("error", () => {}).end(input);
  const ended = once(child, "close").then(([code, signal]) => ({ code, signal, ...output }));
  const kill = (signal: NodeJS.Signals = "SIGTERM") => {
    child.kill(signal);
    return ended;
  };
  onTestFinished(async () => void (await kill("SIGKILL")));
  return {
    child,
    /** So far. */
    output,
    ended,
    /** Sends the signal and waits for the end. To pause it, use `child.kill("SIGSTOP")`. */
    kill,
    /** The match, once stdout or stderr has one. */
    waitFor: (pattern: RegExp) =>
      eventually(() => {
        const match = pattern.exec(output.stdout) ?? pattern.exec(output.stderr);
        if (!match) throw new Error(`no ${pattern} in the output:\n${output.stdout}${output.stderr}`);
        return match;
      }),
  };
}

export function runCli(args: string[], place?: Place) {
  return startCli(args, place).ended;
}

/** Starts `serve` and waits until it runs. `url` is undefined when HTTP is off. */
export async function startNode(place: Place = {}) {
  const node = startCli(["serve"], { ...place, env: { ...place.env, MEMQL_LOG_LEVEL: loud(place.env) } });
  await node.waitFor(/"msg":"started/);
  return { ...node, url: /"url":"([^"]+)"/.exec(node.output.stderr)?.[1] };
}

/** A node says that it has started at the level `info`. */
function loud({ MEMQL_LOG_LEVEL: level }: Place["env"] = {}) {
  return level === "debug" || level === "trace" ? level : "info";
}

/** The command line on one database and one folder of packs, set up as `outboxOn` is. */
export async function cliOn(store: TestStore, setup?: Setup) {
  const { database, packs, env } = await optionsFor(store, setup);
  const place = { cwd: folderWith(), env: { ...env, MEMQL_DATABASE_DSN: database, MEMQL_PACKS: packs } };
  const at = (more: Place = {}) => ({ ...place, ...more, env: { ...place.env, ...more.env } });
  return {
    database,
    packs,
    ...place,
    run: (args: string[], more?: Place) => runCli(args, at(more)),
    start: (args: string[], more?: Place) => startCli(args, at(more)),
    serve: (more?: Place) => startNode(at(more)),
    /** What a command that must succeed prints, parsed. */
    async json(args: string[], more?: Place) {
      const { code, stdout, stderr } = await runCli(args, at(more));
      if (code !== 0) throw new Error(`${args.join(" ")} ended with ${code}: ${stderr}`);
      return JSON.parse(stdout);
    },
  };
}

/** The arguments in a line of the docs, where single quotes hold one together. */
export function wordsOf(line: string) {
  return [...line.matchAll(/'([^']*)'|\S+/g)].map(([word, quoted]) => quoted ?? word);
}
