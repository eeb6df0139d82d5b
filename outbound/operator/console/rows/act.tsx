import type { Resolution } from "../../../states.ts";
import type { ActionResult } from "../../operations.ts";
import { change } from "../api.ts";
import { number, plural } from "../format.ts";
import type { Params } from "../location.ts";
import { Chips } from "../parts/badge.tsx";

const DONE = { retry: "Requeued", cancel: "Cancelled", resolve: "Resolved" };
export type Action = keyof typeof DONE;

export interface Target {
  selection: { ids: string[] } | { filter: Params };
  /** As in "Retry this row?". */
  what: string;
  /** The filter, in words. */
  scope?: string[];
}

export interface ActionDialogProps {
  target: Target;
  act: (fields: { note: string; outcome?: Resolution }) => Promise<string>;
  onClose: () => void;
}

/** Says what changed. When every row refused, it fails with the reason. */
export async function perform(action: Action, target: Target, note: string, outcome?: Resolution): Promise<string> {
  const body = { ...target.selection, outcome, note: note.trim() || undefined };
  const { changed, refused, reasons } = await change<ActionResult>("POST", `/${action}`, body);
  if (changed === 0 && reasons[0]) throw new Error(reasons[0].message);
  const rest = refused > 0 ? ` ${number(refused)} left unchanged: ${reasons[0]?.message}` : "";
  return `${DONE[action]} ${plural(changed, "row")}.${rest}`;
}

export function Scope({ target }: { target: Target }) {
  if (!target.scope) return null;
  return (
    <div class="scope">
      <Chips names={target.scope} />
      <small>This takes in every page, and rows that have come to match since you looked.</small>
    </div>
  );
}

export function NoteField({ note, onInput }: { note: string; onInput: (note: string) => void }) {
  return (
    <label class="field">
      <span>
        Note <small>Optional; kept in the attempt log</small>
      </span>
      <input type="text" maxLength={2000} value={note} onInput={(event) => onInput(event.currentTarget.value)} />
    </label>
  );
}
