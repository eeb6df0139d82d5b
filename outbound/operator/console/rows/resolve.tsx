import { useState } from "preact/hooks";
import type { Resolution } from "../../../states.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Notice } from "../parts/notice.tsx";
import { type ActionDialogProps, NoteField } from "./act.tsx";

const FINDINGS: { outcome: Resolution; label: string; effect: string; confirm: string }[] = [
  {
    outcome: "sent",
    label: "It arrived",
    effect: "Mark it sent. If it never arrived, it is lost without notice.",
    confirm: "Mark as sent",
  },
  {
    outcome: "notSent",
    label: "It did not arrive",
    effect: "Send it again now. If it did arrive, the recipient gets it twice.",
    confirm: "Send again",
  },
  {
    outcome: "failed",
    label: "Give up on it",
    effect: "Mark it failed and send nothing. A later retry of this row would send it again.",
    confirm: "Mark as failed",
  },
];

export function ResolveDialog({ target, act, onClose }: ActionDialogProps) {
  const [finding, setFinding] = useState<(typeof FINDINGS)[number]>();
  const [checked, setChecked] = useState(false);
  const [note, setNote] = useState("");
  const resends = finding?.outcome === "notSent";

  return (
    <Dialog
      title={`Resolve ${target.what}`}
      confirm={finding?.confirm ?? "Resolve"}
      danger={resends}
      ready={finding !== undefined && (checked || !resends)}
      onConfirm={() => act({ note, outcome: finding?.outcome })}
      onClose={onClose}
    >
      <p>
        The request may have reached the recipient, but no answer came back. Only they can tell you which, so ask before
        you choose.
      </p>
      <fieldset class="options" aria-label="What did you find out?">
        {FINDINGS.map((each) => (
          <label key={each.outcome}>
            <input type="radio" name="outcome" checked={each === finding} onChange={() => setFinding(each)} />
            <span>
              <strong>{each.label}</strong>
              <small>{each.effect}</small>
            </span>
          </label>
        ))}
      </fieldset>
      {resends && (
        <Notice tone="failed" title="A second submission cannot be taken back.">
          <label class="tick">
            <input type="checkbox" checked={checked} onChange={() => setChecked(!checked)} />
            The recipient has confirmed that nothing arrived
          </label>
        </Notice>
      )}
      <NoteField note={note} onInput={setNote} />
    </Dialog>
  );
}
