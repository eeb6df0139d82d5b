import type { InputHTMLAttributes } from "preact";
import { useState } from "preact/hooks";
import type { Connection } from "../../../channels/channel.ts";
import { change, read } from "../api.ts";
import { Dialog } from "../parts/dialog.tsx";

export const CONNECTIONS = "/-/connections";

/** A save replaces the whole connection, so it starts from what is stored now and not from what is on screen. */
export async function stored(code: string): Promise<Connection | undefined> {
  const { items } = await read<{ items: Connection[] }>(CONNECTIONS);
  return items.find((each) => each.code === code);
}

type Key = Exclude<keyof Connection, "paused">;
const NUMBERS: string[] = ["concurrency", "ratePerSecond"] satisfies Key[];

export function ConnectionDialog({ editing, onClose }: { editing?: Connection; onClose: () => void }) {
  const [edits, setEdits] = useState<Partial<Record<Key, string>>>({});

  async function save(): Promise<string> {
    const code = editing?.code ?? edits.code?.trim() ?? "";
    const current = await stored(code);
    if (current && !editing)
      throw new Error(`There is already a connection ${code}. Edit that one, or choose another code.`);
    const fields = Object.entries(edits).map(([key, text]) => {
      if (text.trim() === "") return [key, undefined];
      return [key, NUMBERS.includes(key) ? Number(text) : text.trim()];
    });
    await change("PUT", CONNECTIONS, { ...current, ...Object.fromEntries(fields) });
    return `Saved ${code}.`;
  }

  const field = (
    key: Key,
    label: string,
    input: Pick<InputHTMLAttributes, "placeholder" | "required" | "min" | "step"> = {},
  ) => (
    <label class="field">
      {label}
      <input
        {...(NUMBERS.includes(key) ? { type: "number" } : { type: "text" })}
        {...input}
        autocomplete="off"
        spellcheck={false}
        value={edits[key] ?? editing?.[key] ?? ""}
        onInput={({ currentTarget: { value } }) => setEdits((old) => ({ ...old, [key]: value }))}
      />
    </label>
  );

  return (
    <Dialog
      title={editing ? `Edit ${editing.code}` : "Add a connection"}
      confirm="Save connection"
      onConfirm={save}
      onClose={onClose}
    >
      {editing ? (
        <p>Rows that are still waiting go to the address that you save here.</p>
      ) : (
        field("code", "Code", { required: true, placeholder: "acme-production" })
      )}
      {field("address", "Address", { required: true, placeholder: "https://api.acme.example" })}
      <fieldset class="fields">
        <legend>
          Credentials <small>By name. The secret itself stays on the nodes.</small>
        </legend>
        {field("credential", "Login", { placeholder: "ACME_KEY" })}
        {field("signingCredential", "Signing")}
        {field("tlsCredential", "TLS")}
      </fieldset>
      <fieldset class="fields">
        <legend>
          Delivery <small>Leave blank for the node’s own settings.</small>
        </legend>
        {field("concurrency", "At once", { min: 1 })}
        {field("ratePerSecond", "Per second", { min: 0, step: "any" })}
        {field("agentTag", "Agent tag")}
      </fieldset>
    </Dialog>
  );
}
