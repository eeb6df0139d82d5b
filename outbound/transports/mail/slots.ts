/** Lets a fixed number of requests run at once, and the rest in the order in which they came. */
export class Slots {
  readonly #waiting = new Set<() => void>();
  #free: number;

  constructor(count: number) {
    this.#free = count;
  }

  /** False if the deadline comes first. After true, call `release`. */
  take(deadline: number): Promise<boolean> {
    if (this.#free > 0) {
      this.#free--;
      return Promise.resolve(true);
    }
    return new Promise((resolve) => {
      const leave = (admitted: boolean): void => {
        clearTimeout(timer);
        this.#waiting.delete(admit);
        resolve(admitted);
      };
      const admit = (): void => leave(true);
      const timer = setTimeout(leave, deadline - performance.now(), false);
      this.#waiting.add(admit);
    });
  }

  release(): void {
    const [admit] = this.#waiting;
    if (admit) admit();
    else this.#free++;
  }
}
