/** Decides which queues to claim from, and how much. */
import type { LaneReport } from "../rows/nodes.ts";
import { parseQueue, type Queue } from "../rows/queues.ts";
import { SFTP_SESSIONS } from "../transports/sftp/concurrency.ts";
import { type Feed, Lane } from "./lane.ts";
import type { Want } from "./ledger.ts";
import type { Slots } from "./slots.ts";

const IDLE_LANE_MS = 10 * 60_000;
/** Rows that came in behind a backlog's last claim wait at most this long to be noticed. */
const REWIND_MS = 1000;
/** A shorter wait for a first slot ends by itself, as lanes with several give one up. */
const STARVED_MS = 250;
const PROBES_WORTH_WAITING_FOR = 3;

export interface Plan {
  feed: Feed;
  want: Want;
  /** Made while the lane was down. */
  isProbe: boolean;
}

/** A row that waits for a slot must be one that may be sent twice, and must not keep another kind from the slot. */
function mayWait({ medium, atMostOnce, suspect }: Queue): boolean {
  return medium !== "sftp" && !atMostOnce && !suspect;
}

export class Lanes {
  readonly #slots: Slots;
  readonly #concurrency: number;
  readonly #serves: (queue: Queue) => boolean;
  readonly #lanes = new Map<string, Lane>();
  readonly #feeds = new Map<string, Feed>();
  /** The feeds that may have rows, with the one served longest ago first. */
  readonly #live = new Set<Feed>();
  #hungrySince = Infinity;

  constructor(slots: Slots, concurrency: number, serves: (queue: Queue) => boolean) {
    this.#slots = slots;
    this.#concurrency = concurrency;
    this.#serves = serves;
  }

  /** Says whether the queue is for this worker. Nothing but a claim makes a queue due later, so no wake is lost. */
  expect(name: string, dueAt: number): Feed | undefined {
    const feed = this.#feeds.get(name) ?? this.#add(parseQueue(name));
    if (!feed) return undefined;
    feed.dueAt = Math.min(feed.dueAt, dueAt);
    this.#live.add(feed);
    return feed;
  }

  #add(queue: Queue): Feed | undefined {
    if (!this.#serves(queue)) return undefined;
    // A file that waited for a session would spend its deadline there, and might run out of it during the rename.
    const concurrency = Math.min(this.#concurrency, queue.medium === "sftp" ? SFTP_SESSIONS : Infinity);
    const lane = this.#lanes.getOrInsertComputed(queue.destination, () => new Lane(queue, concurrency));
    const feed: Feed = { ...queue, lane, dueAt: Infinity, after: undefined, rewoundAt: 0 };
    this.#feeds.set(feed.name, feed);
    lane.feeds.add(feed);
    return feed;
  }

  /** Takes the free slots, one for each due queue in turn. `commit` or `release` must follow. */
  plan(now: number, mayGoAhead: boolean): Plan[] {
    const due: Plan[] = [];
    for (const feed of this.#live) {
      if (feed.dueAt > now) continue;
      const { name: queue, lane } = feed;
      const want = { queue, count: 0, ahead: 0, limits: lane.limits, avoid: lane.probing.avoid };
      due.push({ feed, want, isProbe: lane.probing.active });
    }
    for (let round = due; round.length > 0;) {
      round = round.filter(({ feed }) => this.#slots.take(feed, now));
      for (const { want } of round) want.count++;
    }
    // Rows claimed ahead pass a slot straight on within their lane, so a lane that has none would never get one.
    const hungry = this.#slots.full && due.some(({ feed }) => feed.lane.slots === 0 && feed.lane.opensAt <= now);
    this.#hungrySince = hungry ? Math.min(this.#hungrySince, now) : Infinity;
    const starved = now - this.#hungrySince > STARVED_MS;
    // All emails share the mail transport's few slots, so the same holds as soon as two lanes want those.
    const mailLanes = new Set(due.filter(({ feed }) => feed.medium === "email").map(({ feed }) => feed.lane));
    for (const { feed, want } of mayGoAhead && !starved ? due : []) {
      if (feed.medium !== "email" || mailLanes.size === 1) want.ahead = this.#ahead(feed, now);
    }
    return due.filter(({ want }) => want.count + want.ahead > 0);
  }

  #ahead({ lane }: Feed, now: number): number {
    const shortfall = lane.shortfall(now);
    if (shortfall === 0) return 0;
    const due = [...lane.feeds].filter(({ dueAt }) => dueAt <= now);
    return due.every(mayWait) ? Math.ceil(shortfall / due.length) : 0;
  }

  /** The claims are about to be made, and their answers will say when each queue is next due. */
  commit(plans: Plan[], now: number): void {
    for (const { feed, want } of plans) {
      if (feed.after && now - feed.rewoundAt < REWIND_MS) want.after = feed.after;
      else feed.rewoundAt = now;
      feed.dueAt = Infinity;
      this.#live.delete(feed);
    }
  }

  /** Gives back the slots of a plan, beyond those that `used` claims fill. */
  release({ feed, want }: Plan, used: number, now: number): void {
    const unused = Math.max(0, want.count - used);
    this.#slots.release(feed, unused);
    feed.lane.spend(-unused, now);
  }

  /** When a queue that is not held up by slots will next be worth a claim. */
  nextAt(now: number): number {
    let next = Infinity;
    for (const { dueAt, lane } of this.#live) {
      const at = Math.max(dueAt, lane.opensAt);
      if (at > now && at < next) next = at;
    }
    return next;
  }

  /** Rows for a destination that is down do not count, or a drain would last as long as the outage. */
  hasDue(now: number): boolean {
    return [...this.#live].some(({ dueAt, lane }) => dueAt <= now && lane.probing.probes < PROBES_WORTH_WAITING_FOR);
  }

  forgetIdle(now: number): void {
    for (const lane of this.#lanes.values()) {
      if (lane.slots + lane.waiting.length > 0 || now - lane.usedAt < IDLE_LANE_MS || lane.opensAt > now) continue;
      if ([...lane.feeds].some((feed) => this.#live.has(feed))) continue;
      for (const { name } of lane.feeds) this.#feeds.delete(name);
      this.#lanes.delete(lane.destination);
    }
  }

  /** The lanes that are down come first. */
  report(most: number): LaneReport[] {
    return [...this.#lanes.values()]
      .filter(({ usedAt }) => usedAt > -Infinity)
      .sort((a, b) => Number(b.probing.active) - Number(a.probing.active) || b.usedAt - a.usedAt)
      .slice(0, most)
      .map(({ destination, probing }) => ({ destination, probing: probing.active }));
  }
}
