import type { Card, Overview } from "../../operations.ts";
import { sentence } from "../format.ts";
import { Notice } from "../parts/notice.tsx";

function reasonFor(card: Card, { destinations, unserved }: Overview): string | undefined {
  const state = destinations.find(({ destination }) => destination === card.destination)?.state;
  if (state === "paused") return "Its connection is paused. Resume it under Connections.";
  if (state === "probing") return "Its destination is down, and is tried with one row at a time until it answers.";
  const gap = unserved.find(({ kind, name }) => kind !== "agent" && card[kind] === name);
  return gap && sentence(gap.message);
}

/** Why a waiting row does not move, where the cause lies outside the row. */
export function Holdup({ card, overview }: { card: Card; overview: Overview | undefined }) {
  const reason = overview && ["pending", "retrying"].includes(card.status) && reasonFor(card, overview);
  if (!reason) return null;
  return (
    <Notice tone="retrying" title="Held up">
      {reason}
    </Notice>
  );
}
