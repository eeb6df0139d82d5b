import { useRef, useState } from "preact/hooks";
import { messageOf } from "../../../../dsl/errors.ts";

/** Work that a form or a button starts. A second press while it runs does nothing. */
export function useTask(work: () => Promise<void>) {
  const running = useRef(false);
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  async function run(event: Event): Promise<void> {
    event.preventDefault();
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    const error = await work().then(() => undefined, messageOf);
    running.current = false;
    setState({ busy: false, error });
  }
  return { ...state, run };
}
