import { expect, test } from "vitest";
import { CHECKS, type Evidence, violations } from "./checks.ts";

/** `a` outlived a lease, `b` follows it in order, `k` is at most once and was refused first, `o` is an order. */
function sound(): Evidence {
  const arrival = (name, taken = true) => ({ name, atMostOnce: name === "k", taken });
  const entry = (name, claim, number = 1, kind = "attempt") => ({
    name,
    claim,
    number,
    kind,
    loggedAt: 9,
    leaseEnd: 9,
  });
  const names = ["a", "b", "k", "o"];
  return {
    staged: { acknowledged: names, rolledBack: ["gone"], orders: ["o"], sequences: new Map([["key", ["a", "b"]]]) },
    arrivals: [arrival("a"), arrival("a"), arrival("b"), arrival("k", false), arrival("k"), arrival("o")],
    rows: names.map((name) => ({ name, status: "sent" })),
    log: [
      entry("a", "1", 1, "lease"),
      entry("a", "2"),
      entry("b", "3"),
      entry("k", "3"),
      entry("k", "4", 2),
      entry("o", "4"),
    ],
    effects: ["placed o", "sent o"],
    counts: { pending: 0, sending: 0, retrying: 0, inDoubt: 0, sent: 4, failed: 0, cancelled: 0 },
  };
}

const BREACHES: Record<keyof typeof CHECKS, ((evidence: Evidence) => unknown)[]> = {
  "every acknowledged row ended": [
    ({ rows }) => rows.shift(),
    ({ rows }) => Object.assign(rows[0], { status: "sending" }),
  ],
  "every sent row reached the receiver": [({ arrivals }) => arrivals.pop(), ({ arrivals }) => arrivals.splice(4, 1)],
  "no rolled-back row was stored or sent": [
    ({ arrivals }) => arrivals.push({ name: "gone", atMostOnce: false, taken: true }),
    ({ rows }) => rows.push({ name: "gone", status: "pending" }),
  ],
  "every request had a claim of its own": [({ arrivals }) => arrivals.push(arrivals[2])],
  "no live lease was taken over": [({ log }) => log[0].loggedAt--],
  "no attempt was stamped twice": [({ log }) => log[4].number--],
  "no at-most-once key came again after it was taken": [({ arrivals }) => Object.assign(arrivals[3], { taken: true })],
  "the sent rows of an order key first arrived in order": [
    ({ arrivals }) => arrivals.unshift(...arrivals.splice(2, 1)),
  ],
  "every automation took effect once": [
    ({ effects }) => effects.pop(),
    ({ effects }) => effects.push("sent o"),
    ({ effects }) => effects.push("placed gone"),
  ],
  "the status counts equal the rows": [({ counts }) => counts.sending++],
};

test("a sound run breaks no check", () => {
  expect(violations(sound())).toEqual({});
});

test.each(Object.keys(CHECKS))("can fail: %s", (check) => {
  for (const breach of BREACHES[check]) {
    const evidence = sound();
    breach(evidence);
    expect(Object.keys(violations(evidence))).toContain(check);
  }
});
