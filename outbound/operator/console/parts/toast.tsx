import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";

const SHOWN_MS = 7000;
const latest = signal<{ text: string } | undefined>(undefined);

export function announce(text: string): void {
  latest.value = { text };
}

export function Toast() {
  const shown = latest.value;
  useEffect(() => {
    const timer = setTimeout(() => {
      latest.value = undefined;
    }, SHOWN_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return <output class="toast">{shown && <span>{shown.text}</span>}</output>;
}
