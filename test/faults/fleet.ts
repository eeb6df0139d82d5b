import type { cliOn } from "../support/cli.ts";

type Cli = Awaited<ReturnType<typeof cliOn>>;
type Node = Awaited<ReturnType<Cli["serve"]>>;

/** `serve` processes that are replaced when killed. One fault at a time befalls each. */
export class Fleet {
  readonly #cli: Cli;
  readonly #nodes: Promise<Node>[];

  constructor(cli: Cli, size: number) {
    this.#cli = cli;
    this.#nodes = Array.from({ length: size }, () => cli.serve());
  }

  /** Resolves when the fault has begun. */
  async #strike(index: number, fault: (node: Node) => Promise<Node>) {
    const node = await this.#nodes[index];
    const { exitCode, signalCode } = node.child;
    if (exitCode !== null || signalCode !== null) throw new Error(`a node ended by itself:\n${node.output.stderr}`);
    this.#nodes[index] = fault(node);
  }

  kill(index: number) {
    return this.#strike(index, (node) => node.kill("SIGKILL").then(() => this.#cli.serve()));
  }

  freeze(index: number, during: () => Promise<unknown>) {
    return this.#strike(index, async (node) => {
      node.child.kill("SIGSTOP");
      await during();
      node.child.kill("SIGCONT");
      return node;
    });
  }

  running(index: number) {
    return this.#nodes[index];
  }

  /** Resolves when all are running. */
  ready() {
    return Promise.all(this.#nodes);
  }

  /** Gives their exit codes. */
  async stop() {
    const ends = await Promise.all((await this.ready()).map((node) => node.kill("SIGTERM")));
    return ends.map(({ code }) => code);
  }
}
