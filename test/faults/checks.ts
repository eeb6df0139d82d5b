/** The guarantees, as pure checks on the record of a run. Each gives the names of what breaks it. */
import { isCompleted, STATUSES, type Status } from "../../outbound/states.ts";
import type { Arrival } from "./recipient.ts";
import type { Staged } from "./workload.ts";

export interface Entry {
  name: string;
  kind: string;
  number: number;
  claim: string;
  loggedAt: number;
  /** From the guard ledger. */
  leaseEnd: number;
}

export interface Evidence {
  staged: Staged;
  arrivals: Arrival[];
  /** A claim stays on a row that a late success made `sent`, if its own claimant then died. */
  rows: { name: string; status: Status; claim?: string | null }[];
  /** The log's attempts, late answers and leases that ran out. */
  log: Entry[];
  effects: string[];
  counts: Record<Status, number>;
}

function tally(names: string[]) {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return counts;
}

const namesOf = (list: { name: string }[]) => list.map(({ name }) => name);
const sentNames = ({ rows }: Evidence) => namesOf(rows.filter(({ status }) => status === "sent"));

export const CHECKS = {
  "every acknowledged row ended"({ staged, rows }: Evidence) {
    const ended = new Set(namesOf(rows.filter(({ status }) => isCompleted(status))));
    return staged.acknowledged.filter((name) => !ended.has(name));
  },

  "every sent row reached the receiver"(evidence: Evidence) {
    const taken = new Set(namesOf(evidence.arrivals.filter(({ taken }) => taken)));
    return sentNames(evidence).filter((name) => !taken.has(name));
  },

  "no rolled-back row was stored or sent"({ staged, arrivals, rows }: Evidence) {
    const seen = new Set([...namesOf(arrivals), ...namesOf(rows)]);
    return staged.rolledBack.filter((name) => seen.has(name));
  },

  /** A row has one claim at a time, so a request beyond the number of its claims ran beside another. */
  "every request had a claim of its own"({ arrivals, log, rows }: Evidence) {
    const all = [...log, ...rows.filter(({ claim }) => claim)];
    const claims = tally([...new Map(all.map(({ name, claim }) => [`${name} ${claim}`, name])).values()]);
    return [...tally(namesOf(arrivals))]
      .filter(([name, count]) => count > (claims.get(name) ?? 0))
      .map(([name]) => name);
  },

  "no live lease was taken over"({ log }: Evidence) {
    return namesOf(log.filter(({ kind, loggedAt, leaseEnd }) => kind === "lease" && loggedAt < leaseEnd));
  },

  "no attempt was stamped twice"({ log }: Evidence) {
    const stamps = log.filter(({ kind }) => kind === "attempt").map(({ name, number }) => `${name} attempt ${number}`);
    return [...tally(stamps)].filter(([, count]) => count > 1).map(([stamp]) => stamp);
  },

  "no at-most-once key came again after it was taken"({ arrivals }: Evidence) {
    const taken = new Set<string>();
    const again: string[] = [];
    for (const arrival of arrivals.filter(({ atMostOnce }) => atMostOnce)) {
      if (taken.has(arrival.name)) again.push(arrival.name);
      if (arrival.taken) taken.add(arrival.name);
    }
    return again;
  },

  "the sent rows of an order key first arrived in order"(evidence: Evidence) {
    const sent = new Set(sentNames(evidence));
    const first = new Map<string, number>();
    for (const [at, { name, taken }] of evidence.arrivals.entries()) if (taken && !first.has(name)) first.set(name, at);
    return [...evidence.staged.sequences.values()]
      .map((names) => names.filter((name) => sent.has(name)))
      .flatMap((names) => names.slice(1).filter((name, at) => Number(first.get(name)) < Number(first.get(names[at]))));
  },

  "every automation took effect once"(evidence: Evidence) {
    const { orders } = evidence.staged;
    const sent = new Set(sentNames(evidence));
    const due = new Set(orders.flatMap((name) => [`placed ${name}`, ...(sent.has(name) ? [`sent ${name}`] : [])]));
    const effects = tally(evidence.effects);
    return [...new Set([...due, ...effects.keys()])].filter((cause) => effects.get(cause) !== 1 || !due.has(cause));
  },

  "the status counts equal the rows"({ rows, counts }: Evidence) {
    const actual = tally(rows.map(({ status }) => status));
    return STATUSES.filter((status) => counts[status] !== (actual.get(status) ?? 0));
  },
};

/** The checks that fail, each with its first few cases. */
export function violations(evidence: Evidence) {
  const found = Object.entries(CHECKS).map(([name, check]) => [name, check(evidence).slice(0, 10)] as const);
  return Object.fromEntries(found.filter(([, cases]) => cases.length > 0));
}
