import { messageOf } from "../../../dsl/errors.ts";
import type { Credential } from "../../channels/credentials.ts";
import { Refusal } from "../../policy/refusal.ts";
import { createSftpPolicy, type RemoteFile } from "../../policy/sftp.ts";
import type { Settings } from "../../settings.ts";
import type { Finding, MayWrite, Report, Verdict } from "../message.ts";
import { Busy, Pool } from "../sessions/pool.ts";
import type { Attempt, Transport, TransportOptions } from "../transport.ts";
import { SFTP_SESSIONS } from "./concurrency.ts";
import { Files, type Occupant } from "./files.ts";
import { readLogin } from "./login.ts";
import { LoginRefused, type Session, sftpProtocol } from "./session.ts";
import { Upload } from "./upload.ts";

/** One user on one server. */
interface Account {
  credential: Credential;
  pool: Pool<Session>;
  /** Temporary files that a broken connection left behind. */
  litter: string[];
}

const MOST_LITTER = 100;

/** None is `notSent`: a file that is gone may have been collected. */
const FINDINGS: Record<Occupant, [Finding["state"], string]> = {
  same: ["sent", "is there with this row's content"],
  none: ["unknown", "is not there: it never arrived, or it has been collected; ask the recipient"],
  other: ["unanswerable", "is there, but is unreadable or has other content; ask the recipient"],
  hidden: ["unanswerable", "is in a folder that this user may not look into; ask the recipient"],
};

function judgeFailure(error: unknown, upload: Upload, file: RemoteFile): Verdict {
  if (error instanceof Refusal) return error.verdict;
  if (error instanceof LoginRefused) return { kind: "failed", errorClass: "auth", error: error.message };
  return upload.stage === "renaming"
    ? { kind: "noAnswer", error: `the rename to ${file.url} was not confirmed: ${messageOf(error)}` }
    : { kind: "retry", error: `${file.url} was not delivered: ${messageOf(error)}` };
}

export function createSftpTransport(settings: Settings, options: TransportOptions): Transport {
  const policy = createSftpPolicy(settings, options.agent);
  const accounts = new Map<string, Account>();

  function locate({ message: { addressing }, address, credential }: Attempt): [RemoteFile, Account] {
    if (addressing.kind === "direct") {
      throw new Refusal("policy", "files go only through a channel, which names the credential; use enqueueOutbound");
    }
    const file = policy(address, addressing.channel.path, addressing.idempotencyKey);
    if (!credential) throw new Refusal("config", "SFTP needs a credential; name one on the channel or its connection");
    const key = `${credential.name} ${file.host} ${file.port}`;
    const known = accounts.get(key);
    if (known?.credential.text === credential.text) return [file, known];
    const account = {
      credential,
      pool: new Pool(sftpProtocol(file, readLogin(credential)), SFTP_SESSIONS),
      litter: [],
    };
    known?.pool.close();
    accounts.set(key, account);
    return [file, account];
  }

  async function send(attempt: Attempt, mayWrite: MayWrite): Promise<Report> {
    const [file, { pool, litter }] = locate(attempt);
    const upload = new Upload(file, attempt.message, mayWrite);
    try {
      const verdict = await pool.use(
        attempt.deadline,
        async ({ sftp }, link) => {
          const files = new Files(sftp, link);
          await Promise.all(litter.splice(0).map((path) => files.remove(path)));
          return upload.run(files);
        },
        () => upload.stage === "unwritten",
      );
      return { verdict, unreachable: false, target: file.url };
    } catch (error) {
      if (upload.stage === "writing" && litter.length < MOST_LITTER) litter.push(upload.temporaryPath);
      const verdict = judgeFailure(error, upload, file);
      return { verdict, unreachable: verdict.kind !== "failed" && !(error instanceof Busy), target: file.url };
    }
  }

  async function ask(attempt: Attempt): Promise<Finding> {
    const [{ path, url }, { pool }] = locate(attempt);
    try {
      const occupant = await pool.use(
        attempt.deadline,
        ({ sftp }, link) => new Files(sftp, link).compare(path, attempt.message.body),
        () => true,
      );
      const [state, detail] = FINDINGS[occupant];
      return { state, detail: `${url} ${detail}`, target: url };
    } catch (error) {
      return { state: "unknown", detail: `${url} could not be looked at: ${messageOf(error)}`, target: url };
    }
  }

  return {
    send,
    ask,
    async close() {
      for (const { pool } of accounts.values()) pool.close();
    },
  };
}
