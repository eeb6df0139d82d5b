import { Ban, RotateCw, Scale } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Status } from "../../../states.ts";
import { Dialog } from "../parts/dialog.tsx";
import { type Action, type ActionDialogProps, NoteField, perform, Scope, type Target } from "./act.tsx";
import { ResolveDialog } from "./resolve.tsx";

const BUTTONS = [
  { action: "cancel", label: "Cancel", Icon: Ban, from: ["pending", "retrying"] },
  { action: "retry", label: "Retry", Icon: RotateCw, from: ["failed", "retrying", "cancelled"] },
  { action: "resolve", label: "Resolve", Icon: Scale, from: ["inDoubt"] },
] as const;

const WORDS = {
  retry: {
    verb: "Retry",
    confirm: "Retry now",
    effect:
      "A requeued row goes out at once, with a fresh budget of attempts. Sent and in-doubt rows are left alone. One that was in doubt and resolved as failed may have arrived: a filter passes over it, but it is sent again if you chose it.",
  },
  cancel: {
    verb: "Cancel",
    confirm: "Cancel delivery",
    effect: "A cancelled row is not sent. It stays in the list, and can be retried later.",
  },
};

function ConfirmDialog({ action, target, act, onClose }: ActionDialogProps & { action: "retry" | "cancel" }) {
  const [note, setNote] = useState("");
  const { verb, confirm, effect } = WORDS[action];
  return (
    <Dialog
      title={`${verb} ${target.what}?`}
      confirm={confirm}
      danger={action === "cancel"}
      onConfirm={() => act({ note })}
      onClose={onClose}
    >
      <p>{effect}</p>
      <Scope target={target} />
      <NoteField note={note} onInput={setNote} />
    </Dialog>
  );
}

interface Props {
  /** The statuses of the rows, which decide the buttons. */
  statuses: Status[];
  target: Target;
  suffix?: string;
  onDone?: () => void;
}

export function RowActions({ statuses, target, suffix, onDone }: Props) {
  const [open, setOpen] = useState<Action>();
  const offered = BUTTONS.filter(({ from }) => from.some((status) => statuses.includes(status)));
  const dialog = (action: Action): ActionDialogProps => ({
    target,
    onClose: () => setOpen(undefined),
    async act({ note, outcome }) {
      const report = await perform(action, target, note, outcome);
      onDone?.();
      return report;
    },
  });

  return (
    <>
      {offered.map(({ action, label, Icon }) => (
        <button
          key={action}
          type="button"
          class={action === "cancel" ? "button" : "button primary"}
          onClick={() => setOpen(action)}
        >
          <Icon />
          {label}
          {suffix}
        </button>
      ))}
      {open === "resolve" ? (
        <ResolveDialog {...dialog(open)} />
      ) : (
        open && <ConfirmDialog action={open} {...dialog(open)} />
      )}
    </>
  );
}
