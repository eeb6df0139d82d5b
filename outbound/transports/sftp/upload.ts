import { randomBytes } from "node:crypto";
import { posix } from "node:path";
import { messageOf } from "../../../dsl/errors.ts";
import type { RemoteFile } from "../../policy/sftp.ts";
import type { MayWrite, Message, Verdict } from "../message.ts";
import { type Files, NO_SUCH_FILE, type Occupant, OP_UNSUPPORTED, PERMISSION_DENIED, statusOf } from "./files.ts";

/** One attempt at one file: written under a temporary name, then renamed. Only the rename delivers it. */
export class Upload {
  stage: "unwritten" | "writing" | "renaming" = "unwritten";
  /** Never the same twice, so a stalled attempt cannot rename what a later one has half written. */
  readonly temporaryPath: string;
  readonly #file: RemoteFile;
  readonly #message: Message;
  readonly #mayWrite: MayWrite;

  constructor(file: RemoteFile, message: Message, mayWrite: MayWrite) {
    this.temporaryPath = posix.join(posix.dirname(file.path), `.memql-${randomBytes(12).toString("hex")}.part`);
    this.#file = file;
    this.#message = message;
    this.#mayWrite = mayWrite;
  }

  /** Throws only when the server's answer does not come, and `stage` then says how far it got. */
  async run(files: Files): Promise<Verdict> {
    const verdict = await this.#prepare(files).catch((error: unknown) => this.#refused(error));
    if (verdict === undefined) return this.#rename(files);
    if (this.stage === "writing") await files.remove(this.temporaryPath);
    return verdict;
  }

  async #prepare(files: Files): Promise<Verdict | undefined> {
    const obstacle = await this.#obstacle(files);
    if (obstacle) return obstacle;
    this.stage = "writing";
    await files.write(this.temporaryPath, this.#message.body);
    // Again, because the upload took time, and some servers overwrite on rename against the protocol.
    return this.#obstacle(files);
  }

  async #obstacle(files: Files): Promise<Verdict | undefined> {
    const taken = this.#judgeOccupant(await files.compare(this.#file.path, this.#message.body));
    return taken ?? (this.#mayWrite() ? undefined : { kind: "unstarted" });
  }

  async #rename(files: Files): Promise<Verdict> {
    try {
      await files.rename(this.temporaryPath, this.#file.path, () => {
        this.stage = "renaming";
      });
      return { kind: "sent" };
    } catch (error) {
      const refused = this.#refused(error);
      const taken = this.#judgeOccupant(await files.compare(this.#file.path, this.#message.body));
      const vanished = (await files.remove(this.temporaryPath)) === NO_SUCH_FILE;
      if (!vanished || taken?.kind === "sent") return taken ?? refused;
      const cause = `the server refused the rename to ${this.#file.url} (${messageOf(error)}), yet the uploaded file is gone`;
      return { kind: "noAnswer", error: `${cause}, so it may have been collected` };
    }
  }

  #judgeOccupant(occupant: Occupant): Verdict | undefined {
    if (occupant === "none" || occupant === "hidden") return undefined;
    // Every name holds its row's key, so equal content is this row's own, from an earlier attempt.
    if (occupant === "same") return { kind: "sent" };
    const fix = "find out whose it is, and retry the row once it is gone";
    return {
      kind: "failed",
      errorClass: "rejected",
      error: `${this.#file.url} already exists and was left untouched; ${fix}`,
    };
  }

  #refused(cause: unknown): Verdict {
    const error = `the server refused ${this.#file.url}: ${messageOf(cause)}`;
    switch (statusOf(cause)) {
      case undefined:
        throw cause;
      case NO_SUCH_FILE:
        return { kind: "failed", errorClass: "config", error: `${error}; check that its folder exists` };
      case PERMISSION_DENIED:
        return {
          kind: "failed",
          errorClass: "auth",
          error: `${error}; the user must be allowed to create and rename files there`,
        };
      case OP_UNSUPPORTED:
        return { kind: "failed", errorClass: "rejected", error };
      default:
        return { kind: "retry", error };
    }
  }
}
