import { hash } from "node:crypto";
import { messageOf } from "../../dsl/errors.ts";
import { createCredentialResolver } from "../channels/credentials.ts";
import { addressCredentialName, resolveAddress, resolveRoute, writtenAddress } from "../channels/route.ts";
import { secretsOfSettings } from "../channels/secrets.ts";
import type { Logger } from "../log.ts";
import type { Resolve } from "../policy/addresses.ts";
import { servedMedia } from "../policy/media.ts";
import { Refusal } from "../policy/refusal.ts";
import type { Settings } from "../settings.ts";
import type { Medium } from "../states.ts";
import { BoundedCache } from "./bounded-cache.ts";
import { mailConcurrency } from "./mail/concurrency.ts";
import type { Addressing, Courier, Finding, MayWrite, Message, Report, Verdict } from "./message.ts";
import { createReportCleaner } from "./report-text.ts";
import type { Attempt, Raw, Transport } from "./transport.ts";

export interface CourierOptions {
  log: Logger;
  /** An agent skips the allowlists and may reach private addresses. */
  agent?: boolean;
  /** Stands in for the system's DNS, for webhooks. */
  resolve?: Resolve;
}

function verdictOf(error: unknown, written: boolean): Verdict {
  if (error instanceof Refusal) return error.verdict;
  return { kind: written ? "noAnswer" : "retry", error: messageOf(error) };
}

function shownTarget(reported: string | undefined, addressing: Addressing): string | undefined {
  const written = writtenAddress(addressing);
  const target = addressCredentialName(addressing) === undefined ? (reported ?? written) : written;
  return target?.includes("@") ? target.replace(/^(\s*[a-z]+:[/\\]*)[^/?#]*@/i, "$1") : target;
}

export function createCourier(settings: Settings, { log, agent = false, resolve }: CourierOptions): Courier {
  const credentials = createCredentialResolver(settings);
  const settingSecrets = secretsOfSettings(settings);
  const cleaner = createReportCleaner();
  const digests = new BoundedCache<string>(4096);
  const transports = new Map<Medium, Transport | Promise<Transport>>();

  function load(medium: Medium): Promise<Transport> {
    switch (medium) {
      case "webhook":
        return import("./webhook/index.ts").then((webhook) => webhook.createWebhookTransport(settings, agent, resolve));
      case "email":
        return import("./mail/index.ts").then((mail) => mail.createMailTransport(settings, { log, agent }));
      case "sftp":
        return import("./sftp/index.ts").then((sftp) => sftp.createSftpTransport(settings, { log, agent }));
    }
  }

  /** A loaded transport replaces its promise, which spares each send a turn of the microtask queue. */
  function transportFor(medium: Medium): Transport | Promise<Transport> {
    const known = transports.get(medium);
    if (known) return known;
    const loading = load(medium).then((transport) => {
      transports.set(medium, transport);
      return transport;
    });
    transports.set(medium, loading);
    return loading;
  }

  function prepare(message: Message, secrets: string[]): Attempt {
    const deadline = performance.now() + message.timeoutMs;
    const route = resolveRoute(message.addressing, credentials, agent, secrets);
    const { address, credential, signingCredential, tlsCredential } = route;
    return { message, address, credential, signingCredential, tlsCredential, deadline, secrets };
  }

  function digest(addressing: Addressing, address: string): string {
    const { channel, connection } = addressing.kind === "direct" ? {} : addressing;
    // In another agent's network, the same address is another machine.
    const place = `${address} ${channel?.path ?? ""} ${connection?.agentTag ?? ""}`;
    return digests.get(place) ?? digests.set(place, hash("sha256", place));
  }

  async function send(message: Message, mayWrite: MayWrite): Promise<Report> {
    const secrets = settingSecrets.slice();
    let written = false;
    let report: Raw<Report>;
    try {
      const attempt = prepare(message, secrets);
      const transport = transportFor(message.medium);
      report = await (transport instanceof Promise ? await transport : transport).send(attempt, () => {
        const allowed = mayWrite();
        written ||= allowed;
        return allowed;
      });
    } catch (error) {
      report = { verdict: verdictOf(error, written), unreachable: false };
    }
    report.target = shownTarget(report.target, message.addressing);
    cleaner.fields(report, secrets);
    const { verdict } = report;
    if ("error" in verdict) report.verdict = { ...verdict, error: cleaner.line(verdict.error, secrets) };
    return report;
  }

  async function find(attempt: Attempt, addressHash: string): Promise<Raw<Finding>> {
    const wait = "ask the recipient, then resolve the row";
    if (digest(attempt.message.addressing, attempt.address) !== addressHash) {
      return { state: "unanswerable", detail: `the address has changed since the attempt; ${wait}` };
    }
    const transport = await transportFor(attempt.message.medium);
    return transport.ask?.(attempt) ?? { state: "unanswerable", detail: `this medium has no status query; ${wait}` };
  }

  async function ask(message: Message, addressHash: string): Promise<Finding> {
    const secrets = settingSecrets.slice();
    let finding: Raw<Finding>;
    try {
      finding = await find(prepare(message, secrets), addressHash);
    } catch (error) {
      finding = { state: "unknown", detail: `the status query failed: ${messageOf(error)}` };
    }
    finding.target = shownTarget(finding.target, message.addressing);
    cleaner.fields(finding, secrets);
    return { ...finding, detail: cleaner.line(finding.detail, secrets) };
  }

  return {
    media: servedMedia(settings, agent),
    mailConcurrency: mailConcurrency(settings),
    loading(medium) {
      const transport = transportFor(medium);
      return transport instanceof Promise ? Promise.allSettled([transport]) : undefined;
    },
    send,
    ask,
    addressHash(addressing) {
      try {
        return digest(addressing, resolveAddress(addressing, credentials));
      } catch {
        return undefined;
      }
    },
    credentialNames: credentials.names,
    async close() {
      await Promise.allSettled([...transports.values()].map(async (transport) => (await transport).close()));
    },
  };
}
