import type { Feed } from "./lane.ts";

/**
 * A node's attempts in flight. Any lane may take a first slot while one is free. The last eighth is closed to lanes
 * that get no answers, so hanging hosts cannot take it; lanes that do get them share it evenly, short of the last 32nd.
 */
export class Slots {
  readonly #total: number;
  readonly #mailLimit: number;
  #used = 0;
  #busyLanes = 0;
  #mails = 0;
  #suspects = 0;

  constructor(total: number, mailLimit: number) {
    this.#total = total;
    this.#mailLimit = mailLimit;
  }

  get full(): boolean {
    return this.#used >= this.#total;
  }

  #admits({ lane, medium, suspect }: Feed, now: number): boolean {
    if (this.full || !lane.hasRoom(now)) return false;
    if ((medium === "email" && this.#mails >= this.#mailLimit) || (suspect && this.#suspects > 0)) return false;
    const free = this.#total - this.#used;
    if (lane.slots === 0 || free > Math.ceil(this.#total / 8)) return true;
    return lane.isProven(now) && free > Math.floor(this.#total / 32) && lane.slots + 1 <= this.#total / this.#busyLanes;
  }

  take(feed: Feed, now: number): boolean {
    if (!this.#admits(feed, now)) return false;
    if (feed.lane.slots === 0) this.#busyLanes++;
    this.#count(feed, 1);
    feed.lane.spend(1, now);
    return true;
  }

  release(feed: Feed, slots = 1): void {
    if (slots === 0) return;
    this.#count(feed, -slots);
    if (feed.lane.slots === 0) this.#busyLanes--;
  }

  #count(feed: Feed, slots: number): void {
    this.#used += slots;
    feed.lane.slots += slots;
    if (feed.medium === "email") this.#mails += slots;
    if (feed.suspect) this.#suspects += slots;
  }
}
