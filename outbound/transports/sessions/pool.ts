import type { Socket } from "node:net";
import { Link, Timeout } from "./link.ts";

export interface Protocol<Session> {
  dial(): Socket;
  /** Greets and logs in over a connected socket. */
  open(link: Link): Promise<Session>;
  /** Says goodbye, and leaves the closing to the server. */
  quit(session: Session): void;
}

export interface Pooled<Session> {
  session: Session;
  link: Link;
  /** It has served before, so the server may have dropped it since. */
  reused: boolean;
  idleTimer?: NodeJS.Timeout;
}

interface Waiter<Session> {
  deadline: number;
  timer: NodeJS.Timeout;
  resolve(pooled: Pooled<Session>): void;
  reject(error: unknown): void;
}

/** The deadline passed while other attempts held every session, which says nothing of the server's health. */
export class Busy extends Error {
  override readonly name = "Busy";
}

/** Far below the time after which firewalls forget a connection without telling either end. */
const IDLE_MS = 5000;
const GOODBYE_MS = 500;

/** Logged-in sessions with one server, each lent to one attempt at a time, so a timeout harms no other attempt. */
export class Pool<Session> {
  readonly #protocol: Protocol<Session>;
  readonly #size: number;
  readonly #opening = new Set<Link>();
  readonly #idle: Pooled<Session>[] = [];
  readonly #waiters = new Set<Waiter<Session>>();
  #lent = 0;
  #limit: number;
  #closed = false;

  constructor(protocol: Protocol<Session>, size: number) {
    this.#protocol = protocol;
    this.#size = size;
    this.#limit = size;
  }

  /**
   * Runs `work` on a session whose link dies at the deadline. When `work` throws, the session is dropped; if it was a
   * reused one and `isStale` says that nothing was written on it, `work` runs again on another.
   */
  async use<T>(
    deadline: number,
    work: (session: Session, link: Link) => Promise<T>,
    isStale: (error: unknown) => boolean,
  ): Promise<T> {
    for (let dropped = 0; ; dropped++) {
      const pooled = await this.#acquire(deadline);
      pooled.link.setDeadline(deadline);
      try {
        return await work(pooled.session, pooled.link);
      } catch (error) {
        pooled.link.destroy();
        if (!pooled.reused || dropped >= this.#size || error instanceof Timeout || !isStale(error)) throw error;
      } finally {
        this.#lent--;
        pooled.reused = true;
        this.#shelve(pooled);
      }
    }
  }

  /** Attempts under way finish, and their sessions end with them. */
  close(): void {
    this.#closed = true;
    for (const pooled of this.#idle.splice(0)) this.#retire(pooled);
    this.#serve();
  }

  #acquire(deadline: number): Promise<Pooled<Session>> {
    return new Promise((resolve, reject) => {
      const expire = (): void => {
        this.#waiters.delete(waiter);
        if (this.#lent === 0) reject(new Timeout("no session was open before the deadline"));
        else reject(new Busy("every connection to it was busy until the deadline"));
      };
      const waiter = {
        deadline,
        resolve,
        reject,
        timer: setTimeout(expire, Math.max(0, deadline - performance.now())),
      };
      this.#waiters.add(waiter);
      this.#serve();
    });
  }

  #serve(): void {
    let latest = 0;
    for (const waiter of this.#waiters) {
      // Its timer is about to fire; a session given to it would only be destroyed.
      if (waiter.deadline <= performance.now()) continue;
      const pooled = this.#takeIdle();
      if (pooled) {
        this.#lent++;
        this.#settle(waiter).resolve(pooled);
      } else latest = Math.max(latest, waiter.deadline);
    }
    if (this.#closed && this.#waiters.size === 0) for (const link of this.#opening) link.destroy();
    // The first login goes alone: a burst of wrong passwords locks an account.
    const room = this.#lent === 0 ? 1 : Math.min(this.#limit - this.#lent, this.#waiters.size);
    if (latest > 0) for (let count = this.#opening.size; count < room; count++) void this.#open(latest);
  }

  #takeIdle(): Pooled<Session> | undefined {
    for (let pooled = this.#idle.pop(); pooled; pooled = this.#idle.pop()) {
      clearTimeout(pooled.idleTimer);
      if (pooled.link.alive) return pooled;
    }
    return undefined;
  }

  #settle(waiter: Waiter<Session>): Waiter<Session> {
    clearTimeout(waiter.timer);
    this.#waiters.delete(waiter);
    return waiter;
  }

  async #open(deadline: number): Promise<void> {
    const link = new Link(this.#protocol.dial());
    link.setDeadline(deadline);
    this.#opening.add(link);
    try {
      await link.request((done) => link.socket.once("connect", done));
      const session = await this.#protocol.open(link);
      this.#opening.delete(link);
      if (this.#lent + this.#idle.length === 0) this.#limit = this.#size;
      this.#shelve({ session, link, reused: false });
    } catch (error) {
      link.destroy();
      this.#opening.delete(link);
      const working = this.#lent + this.#idle.length;
      // Servers cap the connections of one client. The attempts share those that it did allow.
      if (working > 0) this.#limit = working;
      else if (!(error instanceof Timeout)) for (const waiter of this.#waiters) this.#settle(waiter).reject(error);
      this.#serve();
    }
  }

  #shelve(pooled: Pooled<Session>): void {
    pooled.link.setDeadline(undefined);
    if (this.#closed && this.#waiters.size === 0) this.#retire(pooled);
    else if (pooled.link.alive) {
      this.#idle.push(pooled);
      pooled.idleTimer = setTimeout(() => {
        this.#idle.splice(this.#idle.indexOf(pooled), 1);
        this.#retire(pooled);
      }, IDLE_MS);
    }
    this.#serve();
  }

  #retire({ session, link, idleTimer }: Pooled<Session>): void {
    clearTimeout(idleTimer);
    if (!link.alive) return;
    this.#protocol.quit(session);
    link.setDeadline(performance.now() + GOODBYE_MS);
  }
}
