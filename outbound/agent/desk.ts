/** A node's side of the agents' protocol. All that it knows of an agent is in the database, so any node can stand in. */
import { hash } from "node:crypto";
import { type Op, select, send } from "../../engine/op.ts";
import { readConnections } from "../rows/connections.ts";
import { beat, leave, type Profile } from "../rows/nodes.ts";
import { REQUESTS } from "../rows/platform.ts";
import { connectionOf, parseQueue } from "../rows/queues.ts";
import type { Runtime } from "../runtime.ts";
import { createCourier } from "../transports/courier.ts";
import { type Claimant, serves } from "../worker/claimant.ts";
import { type Exchange, type Result, type Ticket, unstarted, type Want } from "../worker/ledger.ts";
import { StoreLedger } from "../worker/store-ledger.ts";
import { type Identity, LONGEST_POLL_MS, MOST, MOST_AGENTS, type Pin, type PollAnswer } from "./protocol.ts";
import { Watch } from "./watch.ts";

const ANSWER_BYTES = 4_000_000;
/** A row's size leaves out its attachments, so emails are counted. */
const MOST_MAILS = 16;

/** A tag holds no space, so this starts the name of no node, and of no agent with another tag. */
function namePrefix(tag: string): string {
  return `agent ${tag} `;
}

function nameOf({ tag, name }: Identity): string {
  return namePrefix(tag) + name;
}

/** A claim's key names its tag and then its exchange. */
function keyPrefix({ tag }: Identity): string {
  return `${hash("sha256", tag, "base64url").slice(0, 22)}:`;
}

function startsWith(column: string): string {
  return `substr(${column}, 1, length(?)) = ?`;
}

function fitWants(wants: Want[]): Want[] {
  let rows: number = MOST.rows;
  let mails = MOST_MAILS;
  return wants.map((want) => {
    const isMail = parseQueue(want.queue).medium === "email";
    const taken = Math.min(want.count + want.ahead, rows, isMail ? mails : rows);
    rows -= taken;
    if (isMail) mails -= taken;
    const count = Math.min(want.count, taken);
    return { ...want, count, ahead: taken - count };
  });
}

function* readTickets(prefix: string): Op<Ticket[]> {
  const rows = yield* select<[number, string, number]>(
    `SELECT memql_seq, memql_claim, attempts FROM ${REQUESTS}
     WHERE status IN ('sending', 'inDoubt') AND ${startsWith("memql_claim")}`,
    [prefix, prefix],
  );
  return rows.map(([seq, claim, number]) => ({ seq, claim, number }));
}

/** An agent has a new name at each start, and may be caught in a loop of them. */
function forgetOldest(tag: string): Op<void> {
  const prefix = namePrefix(tag);
  const own = `FROM memql_outbound_nodes WHERE ${startsWith("name")}`;
  return send(`DELETE ${own} AND name NOT IN (SELECT name ${own} ORDER BY seen_at DESC LIMIT ${MOST_AGENTS})`, [
    prefix,
    prefix,
    prefix,
    prefix,
  ]);
}

/** Every method takes an identity whose tag has been checked against its token. */
export class Desk {
  readonly #runtime: Runtime;
  readonly #watch: Watch;
  readonly #addressHash: Claimant["addressHash"];

  constructor(runtime: Runtime) {
    const { settings, log, platform } = runtime;
    this.#runtime = runtime;
    this.#watch = new Watch(platform.engine, Math.min(settings.pollMs, LONGEST_POLL_MS));
    // A credential here may have the name of one on an agent, and is another thing.
    const blind = { ...settings, credentials: new Map(), credentialsDir: undefined };
    this.#addressHash = createCourier(blind, { log }).addressHash;
  }

  #claimant(agent: Identity): Claimant {
    const { platform, settings } = this.#runtime;
    const own = { node: nameOf(agent), agentTag: agent.tag, media: agent.media };
    return { ...platform, ...own, settings, addressHash: this.#addressHash, exchangeBytes: ANSWER_BYTES };
  }

  poll(agent: Identity, seen: string | undefined): Promise<PollAnswer> {
    const claimant = this.#claimant(agent);
    return this.#watch.poll(agent.tag, (queue) => serves(claimant, queue), seen);
  }

  /** A result for somebody else's claim is dropped, as one that comes twice is. */
  async exchange(agent: Identity, id: string, results: Result[], wants: Want[]): Promise<Exchange> {
    const prefix = keyPrefix(agent);
    const own = results.filter(({ ticket }) => ticket.claim.startsWith(prefix));
    const ledger = new StoreLedger(this.#claimant(agent), this.#runtime.stamped, prefix + id);
    const { supplies, postponed } = await ledger.exchange(own, fitWants(wants));
    return { supplies, postponed: postponed.map((index) => results.indexOf(own[index] as Result)) };
  }

  /** Gives back the claims of an exchange whose answer the agent never got. */
  async giveBack(agent: Identity, id: string): Promise<void> {
    const tickets = await this.#runtime.platform.engine.read(() => readTickets(keyPrefix(agent) + id));
    if (tickets.length > 0) await this.exchange(agent, id, tickets.map(unstarted), []);
  }

  pin(agent: Identity, pins: Pin[]): Promise<void> {
    const prefix = keyPrefix(agent);
    const own = pins.filter(({ ticket }) => ticket.claim.startsWith(prefix));
    return this.#runtime.platform.engine.write(() => writePins(own));
  }

  heartbeat(agent: Identity, { credentials, lanes }: Pick<Profile, "credentials" | "lanes">): Promise<void> {
    const { engine, channels } = this.#runtime.platform;
    const { tag, media } = agent;
    const codeOf = (lane: { destination: string }): string => connectionOf(lane.destination) ?? "";
    return engine.write(function* (tx) {
      const connections = yield* readConnections(tx, lanes.map(codeOf));
      yield* beat(tx, nameOf(agent), {
        agentTag: tag,
        media,
        channels: [...channels.keys()],
        subscriptions: [],
        credentials,
        lanes: lanes.filter((lane) => connections.get(codeOf(lane))?.agentTag === tag),
      });
      yield* forgetOldest(tag);
    });
  }

  leave(agent: Identity): Promise<void> {
    return this.#runtime.platform.engine.write(() => leave(nameOf(agent)));
  }

  close(): void {
    this.#watch.close();
  }
}

function* writePins(pins: Pin[]): Op<void> {
  const sql = `UPDATE ${REQUESTS} SET memql_address = ? WHERE memql_seq = ? AND memql_claim = ? AND status = 'sending'`;
  for (const { ticket, addressHash } of pins) yield* send(sql, [addressHash, ticket.seq, ticket.claim]);
}
