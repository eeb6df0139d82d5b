import { Copy } from "lucide-preact";
import { announce } from "./toast.tsx";

export function CopyButton({ what, text }: { what: string; text: string }) {
  // Browsers offer the clipboard only over https and on localhost.
  if (!window.isSecureContext) return null;
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => announce(`Copied the ${what}.`),
      () => announce("The browser did not allow copying."),
    );
  return (
    <button type="button" class="button quiet icon" aria-label={`Copy the ${what}`} title="Copy" onClick={copy}>
      <Copy />
    </button>
  );
}
