import { useMemo, useState } from "preact/hooks";
import { size } from "../format.ts";
import { CopyButton } from "../parts/copy.tsx";
import { Panel } from "../parts/layout.tsx";
import { indentJson } from "./indent.ts";

/** A body or an answer. It is someone else's text, so it only ever becomes text nodes. */
export function Payload({ title, text }: { title: string; text: string }) {
  const [raw, setRaw] = useState(false);
  const pieces = useMemo(() => indentJson(text), [text]);
  const bytes = useMemo(() => new Blob([text]).size, [text]);
  const aside = (
    <>
      <small>{size(bytes)}</small>
      {pieces && (
        <div class="segments">
          <button type="button" aria-pressed={!raw} onClick={() => setRaw(false)}>
            Indented
          </button>
          <button type="button" aria-pressed={raw} onClick={() => setRaw(true)}>
            Raw
          </button>
        </div>
      )}
      <CopyButton what={title.toLowerCase()} text={text} />
    </>
  );
  return (
    <Panel title={title} aside={aside}>
      <pre class="payload">
        {pieces && !raw
          ? pieces.map((piece) => (piece.kind === "plain" ? piece.text : <span class={piece.kind}>{piece.text}</span>))
          : text}
      </pre>
    </Panel>
  );
}
