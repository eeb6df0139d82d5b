import { connect as connectTcp, isIP, type LookupFunction, type Socket } from "node:net";
import { connect as connectTls, type SecureContext } from "node:tls";
import { type buildConnector, Client } from "undici";

const LONGEST_IDLE_MS = 30_000;

/** An origin under one policy and one TLS identity. A reused socket skips every check, so sites never share one. */
export interface Site {
  origin: string;
  lookup: LookupFunction;
  context?: SecureContext;
  /** The last TLS session, which spares a fresh connection the full handshake. */
  session?: Buffer;
  /** The most recently used is last. */
  idle: Line[];
}

/** One connection at a time to a site, carrying one request at a time. */
export class Line {
  readonly site: Site;
  readonly client: Client;
  /** The first error of the TLS socket. undici reports only the close that follows an alert. */
  tlsError?: Error;
  #tcp?: Socket;

  constructor(site: Site) {
    this.site = site;
    // undici's timeouts measure gaps, which a dripping answer evades; each exchange has one deadline instead.
    this.client = new Client(site.origin, {
      connect: (options, callback) => this.#dial(options, callback),
      headersTimeout: 0,
      bodyTimeout: 0,
      keepAliveMaxTimeout: LONGEST_IDLE_MS,
    });
  }

  /** undici's own connector cannot be stopped while it dials, and hides the TCP socket that `abort` resets. */
  #dial({ hostname: host, protocol, port }: buildConnector.Options, callback: buildConnector.Callback): void {
    const { site } = this;
    const secure = protocol === "https:";
    const tcp = connectTcp({ host, port: Number(port || (secure ? 443 : 80)), lookup: site.lookup, noDelay: true });
    this.#tcp = tcp;
    this.tlsError = undefined;
    const fail = (error: Error): void => {
      site.session = undefined;
      callback(error, null);
    };
    const ready = (socket: Socket): void => callback(null, socket.off("error", fail));
    tcp.once("error", fail).once("connect", () => {
      if (!secure) return ready(tcp);
      const tls = connectTls({
        socket: tcp.off("error", fail),
        host,
        servername: isIP(host) ? undefined : host.replace(/\.$/, ""),
        secureContext: site.context,
        session: site.session,
        // Said outright, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn it off.
        rejectUnauthorized: true,
        ALPNProtocols: ["http/1.1"],
      });
      tls.on("session", (session) => {
        site.session = session;
      });
      tls.once("error", (error) => {
        if (this.#tcp === tcp) this.tlsError = error;
      });
      tls.once("error", fail).once("secureConnect", () => ready(tls));
    });
  }

  close(): void {
    this.client.destroy(() => this.#tcp?.destroy());
  }

  /** After an ordinary close the kernel goes on sending what it holds, for minutes; a reset discards it. */
  abort(): void {
    const tcp = this.#tcp;
    if (tcp?.readyState === "open") tcp.on("error", () => {}).resetAndDestroy();
    else tcp?.destroy();
    this.close();
  }
}

/** The lines that wait for another request. Past the limit, the one that has waited longest is closed. */
export class IdleLines {
  readonly #lines = new Set<Line>();
  #limit: number;

  constructor(limit: number) {
    this.#limit = limit;
  }

  take(site: Site): Line {
    const line = site.idle.pop();
    if (!line) return new Line(site);
    this.#lines.delete(line);
    return line;
  }

  keep(line: Line): void {
    line.site.idle.push(line);
    this.#lines.add(line);
    if (this.#lines.size > this.#limit) this.#trim();
  }

  close(): void {
    this.#limit = 0;
    this.#trim();
  }

  #trim(): void {
    for (const oldest of this.#lines) {
      if (this.#lines.size <= this.#limit) return;
      this.#lines.delete(oldest);
      oldest.site.idle.shift();
      oldest.close();
    }
  }
}
