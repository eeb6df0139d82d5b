import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import ssh2, { type AuthContext, type Connection, type SFTPWrapper } from "ssh2";
import { sshKeyPair } from "./ssh-keys.ts";

export const STATUS = ssh2.utils.sftp.STATUS_CODE;

export type SftpStep = "LSTAT" | "OPEN" | "READ" | "WRITE" | "CLOSE" | "RENAME" | "REMOVE";
/** A status refuses the request. `stall` and `drop` leave it undone; `loseAnswer` does it and then cuts the line. */
export type SftpFault = number | "stall" | "drop" | "loseAnswer" | undefined;

export interface FaultySftpOptions {
  /** What the user must pass, in order. */
  methods?: ("password" | "keyboard-interactive" | "publickey")[];
  maxConnections?: number;
  /** Against the protocol, as some servers do. */
  renameOverwrites?: boolean;
}

const PASSWORD = "correct horse battery";

/** An SFTP server on loopback that keeps `files` in memory. Set `on.RENAME` and the like to make it misbehave. */
export async function startFaultySftp({
  methods = ["password"],
  maxConnections,
  renameOverwrites,
}: FaultySftpOptions = {}) {
  const hostKey = sshKeyPair();
  const files = new Map<string, Buffer>();
  const on: Partial<Record<SftpStep, (path: string) => SftpFault>> = {};
  const seen = { connections: 0, logins: 0, renames: 0 };
  const sockets = new Map<number | undefined, Socket>();

  /** Each does its work and gives a status, or else the way to send its answer. */
  const steps: Record<
    SftpStep,
    (path: string, ...rest: never[]) => number | ((sftp: SFTPWrapper, id: number) => void)
  > = {
    LSTAT(path) {
      const size = files.get(path)?.length;
      if (size === undefined) return STATUS.NO_SUCH_FILE;
      return (sftp, id) => sftp.attrs(id, { mode: 0o100644, size, uid: 1, gid: 1, atime: 0, mtime: 0 });
    },
    OPEN(path, flags: number) {
      if (flags & ssh2.utils.sftp.OPEN_MODE.WRITE) files.set(path, Buffer.alloc(0));
      return files.has(path) ? (sftp, id) => sftp.handle(id, Buffer.from(path)) : STATUS.NO_SUCH_FILE;
    },
    READ(path, offset: number, length: number) {
      // Less than was asked for, as the protocol allows.
      const data = files.get(path)?.subarray(offset, offset + Math.min(length, 20_000));
      return data?.length ? (sftp, id) => sftp.data(id, data) : STATUS.EOF;
    },
    WRITE(path, offset: number, data: Buffer) {
      const old = files.get(path) ?? Buffer.alloc(0);
      const grown = Buffer.concat([old], Math.max(old.length, offset + data.length));
      data.copy(grown, offset);
      files.set(path, grown);
      return STATUS.OK;
    },
    CLOSE: () => STATUS.OK,
    RENAME(path, to: string) {
      const content = files.get(path);
      if (!content) return STATUS.NO_SUCH_FILE;
      if (files.has(to) && !renameOverwrites) return STATUS.FAILURE;
      files.set(to, content).delete(path);
      seen.renames++;
      return STATUS.OK;
    },
    REMOVE: (path) => (files.delete(path) ? STATUS.OK : STATUS.NO_SUCH_FILE),
  };

  function serve(sftp: SFTPWrapper, socket: Socket | undefined) {
    let stalled = false;
    for (const [step, run] of Object.entries(steps)) {
      sftp.on(step, (id: number, subject: Buffer | string, ...rest: never[]) => {
        if (stalled || socket?.destroyed) return;
        const fault = on[step as SftpStep]?.(String(subject));
        stalled = fault === "stall";
        if (stalled) return;
        if (fault === "drop") return socket?.destroy();
        const result = typeof fault === "number" ? fault : run(String(subject), ...rest);
        if (fault === "loseAnswer") return socket?.destroy();
        return typeof result === "number" ? sftp.status(id, result) : result(sftp, id);
      });
    }
  }

  function authenticate(client: Connection) {
    const left = [...methods];
    const conclude = (context: AuthContext, passed: boolean) => {
      if (passed) left.shift();
      if (left.length === 0) context.accept();
      else context.reject(left.slice(0, 1), passed);
    };
    client.on("authentication", (context) => {
      if (context.method !== left[0]) return conclude(context, false);
      if (context.method === "publickey") return context.signature ? conclude(context, true) : context.accept();
      seen.logins++;
      if (context.method === "password") return conclude(context, context.password === PASSWORD);
      context.prompt("Password:", ([answer]) => conclude(context, answer === PASSWORD));
    });
  }

  const ssh = new ssh2.Server({ hostKeys: [hostKey.private] }, (client, { port }) => {
    authenticate(client);
    client.on("error", () => {});
    client.on("session", (accept) => accept().on("sftp", (start) => serve(start(), sockets.get(port))));
  });
  const server = createServer({ noDelay: true }, (socket) => {
    seen.connections++;
    if (sockets.size === maxConnections) return socket.destroy();
    const port = socket.remotePort;
    sockets.set(
      port,
      socket.once("close", () => sockets.delete(port)),
    );
    ssh.injectSocket(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const address = `sftp://127.0.0.1:${port}/in`;
  const credential = { username: "payer", password: PASSWORD, hostKey: hostKey.public };
  const dropConnections = () => {
    for (const socket of sockets.values()) socket.destroy();
  };

  return {
    port,
    address,
    credential,
    files,
    on,
    seen,
    dropConnections,
    /** The settings that admit `address`, with its credential under the name `BANK`. */
    env: {
      MEMQL_OUTBOUND_SFTP_ALLOWLIST: address,
      MEMQL_OUTBOUND_PRIVATE_HOSTS: "127.0.0.1",
      MEMQL_OUTBOUND_CREDENTIAL_BANK: JSON.stringify(credential),
    },
    async close() {
      dropConnections();
      await once(server.close(), "close");
    },
  };
}
