/** Keeps syntax trees on disk, so that a process whose packs have not changed never loads the parser. */
import { hash, randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { LIMITS } from "../limits.ts";
import { FUNCTIONS } from "../runtime/functions.ts";
import type { Declaration } from "./declarations.ts";

const MOST_FILES = 2000;
const MOST_BYTES = 100_000_000;
const DIGEST_LENGTH = 64;

function userCacheFolder(): string {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const usual = process.platform === "darwin" ? "Library/Caches" : ".cache";
  return join(XDG_CACHE_HOME || LOCALAPPDATA || join(homedir(), usual), "memql-outbound");
}

/** A digest of all that decides a tree, so that nobody has to remember to raise a number. */
function parserVersion(): string {
  const folder = new URL(".", import.meta.url);
  const files = readdirSync(folder).map((name) => readFileSync(new URL(name, folder), "utf8"));
  return hash("sha256", JSON.stringify([files, LIMITS, [...FUNCTIONS.keys()]]));
}

/** The cache only saves time: a read-only, full or missing disk changes no result. */
function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export class TreeCache {
  readonly #folder: string;
  readonly #version = parserVersion();

  constructor(folder: string) {
    this.#folder = folder;
  }

  static open(folder?: string): TreeCache | undefined {
    return attempt(() => new TreeCache(folder ?? userCacheFolder()));
  }

  #keyOf(text: string): string {
    return hash("sha256", this.#version + text);
  }

  read(text: string): Declaration[] | undefined {
    return attempt(() => {
      const key = this.#keyOf(text);
      const stored = readFileSync(join(this.#folder, `${key}.tree`), "utf8");
      const json = stored.slice(DIGEST_LENGTH);
      return stored.startsWith(hash("sha256", key + json)) ? (JSON.parse(json) as Declaration[]) : undefined;
    });
  }

  write(text: string, declarations: Declaration[]): void {
    attempt(() => {
      const key = this.#keyOf(text);
      const json = JSON.stringify(declarations);
      const draft = join(this.#folder, `${randomUUID()}.tree`);
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      writeFileSync(draft, hash("sha256", key + json) + json, { mode: 0o600 });
      renameSync(draft, join(this.#folder, `${key}.tree`));
    });
  }

  /** Removes the oldest trees beyond the cache's size. */
  prune(): void {
    attempt(() => {
      const paths = readdirSync(this.#folder).flatMap((name) =>
        name.endsWith(".tree") ? join(this.#folder, name) : [],
      );
      const files = paths.map((path) => ({ path, stats: statSync(path) }));
      let bytes = 0;
      for (const [index, { path, stats }] of files.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs).entries()) {
        bytes += stats.size;
        if (index >= MOST_FILES || bytes > MOST_BYTES) rmSync(path, { force: true });
      }
    });
  }
}
