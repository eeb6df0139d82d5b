import ssh2, { type SFTPWrapper, type Stats } from "ssh2";
import type { Done, Link } from "../sessions/link.ts";

export const { NO_SUCH_FILE, PERMISSION_DENIED, OP_UNSUPPORTED } = ssh2.utils.sftp.STATUS_CODE;
const { NO_CONNECTION, CONNECTION_LOST } = ssh2.utils.sftp.STATUS_CODE;

/** What stands under a name. `hidden` is a drop folder that lets nobody look. */
export type Occupant = "none" | "same" | "other" | "hidden";

/** Every server takes packets of this size. */
const CHUNK_BYTES = 30_000;
const CHUNKS_IN_FLIGHT = 64;

class StatusError extends Error {
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

/** The code with which the server said no; undefined when its answer never came. */
export function statusOf(error: unknown): number | undefined {
  return error instanceof StatusError ? error.status : undefined;
}

/** Several chunks at a time, or a large file would cost a round trip for each. */
async function eachChunk(size: number, move: (offset: number, length: number) => Promise<unknown>): Promise<void> {
  for (let offset = 0; offset < size;) {
    const moving: Promise<unknown>[] = [];
    for (; offset < size && moving.length < CHUNKS_IN_FLIGHT; offset += CHUNK_BYTES) {
      moving.push(move(offset, Math.min(CHUNK_BYTES, size - offset)));
    }
    await Promise.all(moving);
  }
}

/** The few file operations that a delivery needs. */
export class Files {
  readonly #sftp: SFTPWrapper;
  readonly #link: Link;

  constructor(sftp: SFTPWrapper, link: Link) {
    this.#sftp = sftp;
    this.#link = link;
  }

  async compare(path: string, content: Buffer): Promise<Occupant> {
    let stats: Stats;
    try {
      stats = await this.#request<Stats>((done) => this.#sftp.lstat(path, done));
    } catch (error) {
      if (statusOf(error) === NO_SUCH_FILE) return "none";
      if (statusOf(error) === PERMISSION_DENIED || statusOf(error) === OP_UNSUPPORTED) return "hidden";
      throw error;
    }
    if (!stats.isFile() || stats.size !== content.length) return "other";
    try {
      return (await this.#read(path, content.length)).equals(content) ? "same" : "other";
    } catch (error) {
      if (statusOf(error) === PERMISSION_DENIED) return "other";
      throw error;
    }
  }

  write(path: string, content: Buffer): Promise<void> {
    return this.#withFile(path, "w", async (handle) => {
      await eachChunk(content.length, (offset, length) =>
        this.#request((done) => this.#sftp.write(handle, content, offset, length, offset, done)),
      );
      await this.#request((done) => {
        try {
          this.#sftp.ext_openssh_fsync(handle, done);
        } catch {
          // ssh2 throws for a server that does not offer it.
          done();
        }
      });
    });
  }

  /** The protocol's own rename, which fails if the name is taken; OpenSSH's POSIX extension would overwrite. */
  rename(from: string, to: string, onWrite: () => void): Promise<void> {
    return this.#request((done) => {
      onWrite();
      this.#sftp.rename(from, to, done);
    });
  }

  /** The status if the server refuses. */
  async remove(path: string): Promise<number | undefined> {
    try {
      await this.#request((done) => this.#sftp.unlink(path, done));
      return undefined;
    } catch (error) {
      if (statusOf(error) === undefined) throw error;
      return statusOf(error);
    }
  }

  #request<T = void>(start: (done: Done<T>) => void): Promise<T> {
    return this.#link.request<T>((done) =>
      start((error?: (Error & { code?: unknown }) | null, value?: T) => {
        const code = error?.code;
        const refused = error && typeof code === "number" && code !== NO_CONNECTION && code !== CONNECTION_LOST;
        done(refused ? new StatusError(error.message, code) : error, value);
      }),
    );
  }

  async #read(path: string, size: number): Promise<Buffer> {
    const content = Buffer.alloc(size);
    let total = 0;
    await this.#withFile(path, "r", (handle) =>
      eachChunk(size, async (start, length) => {
        for (let offset = start, got = 1; got > 0 && offset < start + length; offset += got) {
          const wanted = start + length - offset;
          got = await this.#request<number>((done) => this.#sftp.read(handle, content, offset, wanted, offset, done));
          total += got;
        }
      }),
    );
    return content.subarray(0, total);
  }

  async #withFile(path: string, flags: "r" | "w", work: (handle: Buffer) => Promise<void>): Promise<void> {
    const handle = await this.#request<Buffer>((done) => this.#sftp.open(path, flags, done));
    try {
      await work(handle);
    } finally {
      // Some servers report a full disk or a refused file only here.
      await this.#request((done) => this.#sftp.close(handle, done));
    }
  }
}
