/** The far end of one road, in a process of its own. It sends its settings, and at the first message how much arrived. */
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { startGraph } from "../support/graph.ts";
import { makeMailTls } from "../support/mail-tls.ts";
import { findProgram } from "../support/programs.ts";
import { startSmtp } from "../support/smtp.ts";
import { startSshd } from "../support/sshd.ts";

const tls = makeMailTls();

const roads = {
  async smtp() {
    const login = { username: "outbox", password: "bench-password" };
    const smtp = await startSmtp({ login, tls: { ...tls, mode: "starttls" }, keep: false });
    return { ...smtp, arrived: () => smtp.seen.count };
  },
  async graph() {
    const graph = await startGraph(tls, { keep: false });
    return { ...graph, arrived: () => graph.seen.count };
  },
  async sftp() {
    const program = findProgram("sshd");
    if (!program) throw new Error("the SFTP benchmark needs OpenSSH's sshd");
    const sshd = await startSshd(program);
    return { ...sshd, arrived: () => readdirSync(sshd.folder).length };
  },
};

export type Road = keyof typeof roads;

try {
  const server = await roads[process.argv[2] as Road]();
  process.on("message", () => process.send?.(server.arrived()));
  process.send?.(server.env);
  await once(process, "disconnect");
  await server.close();
} finally {
  tls.remove();
}
