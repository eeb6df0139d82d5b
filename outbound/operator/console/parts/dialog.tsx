import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Failure } from "./notice.tsx";
import { useTask } from "./task.ts";
import { announce } from "./toast.tsx";

interface Props {
  title: string;
  confirm: string;
  danger?: boolean;
  ready?: boolean;
  /** Makes the change and says what came of it. If it fails, the dialog stays and shows why. */
  onConfirm: () => Promise<string>;
  onClose: () => void;
  children: ComponentChildren;
}

export function Dialog({ title, confirm, danger, ready = true, onConfirm, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const task = useTask(async () => {
    announce(await onConfirm());
    dialog.current?.close();
  });
  useLayoutEffect(() => dialog.current?.showModal(), []);

  return (
    <dialog
      ref={dialog}
      aria-labelledby={heading}
      onClose={onClose}
      onCancel={(event) => task.busy && event.preventDefault()}
    >
      <form onSubmit={task.run}>
        <h2 id={heading}>{title}</h2>
        {children}
        <Failure message={task.error} />
        <footer class="actions">
          <button type="button" class="button" disabled={task.busy} onClick={() => dialog.current?.close()}>
            Go back
          </button>
          <button type="submit" class={danger ? "button danger" : "button primary"} disabled={!ready || task.busy}>
            {task.busy ? "Working…" : confirm}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
