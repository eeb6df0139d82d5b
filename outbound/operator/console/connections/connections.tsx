import { Cable, Pause, Pencil, Play, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { messageOf } from "../../../../dsl/errors.ts";
import type { Connection } from "../../../channels/channel.ts";
import type { NodeInfo, Overview } from "../../operations.ts";
import { change } from "../api.ts";
import { capped, sentence } from "../format.ts";
import { href } from "../location.ts";
import { Health } from "../parts/badge.tsx";
import { Empty, Loaded, PageHeader } from "../parts/layout.tsx";
import { announce } from "../parts/toast.tsx";
import { useResource } from "../resource.ts";
import { CONNECTIONS, ConnectionDialog, stored } from "./form.tsx";

const MOST_SHOWN = 200;

async function setPaused(code: string, paused: boolean): Promise<void> {
  try {
    await change("PUT", CONNECTIONS, { ...(await stored(code)), paused });
    announce(paused ? `Paused ${code}. Its rows wait.` : `Resumed ${code}.`);
  } catch (error) {
    announce(sentence(messageOf(error)));
  }
}

function Credentials({ connection, nodes }: { connection: Connection; nodes: NodeInfo[] }) {
  const names = [connection.credential, connection.signingCredential, connection.tlsCredential].flatMap(
    (name) => name ?? [],
  );
  const senders = nodes.filter(({ agentTag }) => agentTag === connection.agentTag);
  if (names.length === 0) return <span class="faint">None</span>;
  return (
    <span class="chips">
      {names.map((name) => {
        const missing = senders.some(({ credentials }) => credentials[name] === false);
        return (
          <code key={name} data-tone={missing ? "failed" : undefined}>
            {name}
            {missing && " · not set"}
          </code>
        );
      })}
    </span>
  );
}

function Row({ connection, overview, onEdit }: { connection: Connection; overview?: Overview; onEdit: () => void }) {
  const { code, address, paused, agentTag, concurrency, ratePerSecond } = connection;
  const destination = `connection:${code}`;
  const health = overview?.destinations.find((each) => each.destination === destination);
  const state = paused ? "paused" : health?.state;
  const limits = [concurrency && `${concurrency} at once`, ratePerSecond && `${ratePerSecond}/s`].filter(Boolean);
  return (
    <tr>
      <td class="lead">
        <a class="mono clip" href={href("rows", { destination })}>
          {code}
        </a>
        <small class="clip" title={address}>
          {address}
        </small>
      </td>
      <td>
        <Health {...health} state={state} />
        {!!health?.waiting && <small class="clip">{capped(health.waiting)} waiting</small>}
      </td>
      <td class="full" data-label="Credentials">
        <Credentials connection={connection} nodes={overview?.nodes ?? []} />
      </td>
      <td data-label="Limits">
        {limits.join(", ") || <span class="faint">Default</span>}
        {agentTag && <small class="clip">by agent {agentTag}</small>}
      </td>
      <td class="buttons">
        <button
          type="button"
          class="button quiet"
          aria-label={`${paused ? "Resume" : "Pause"} ${code}`}
          onClick={() => setPaused(code, !paused)}
        >
          {paused ? <Play /> : <Pause />}
          {paused ? "Resume" : "Pause"}
        </button>
        <button type="button" class="button quiet" aria-label={`Edit ${code}`} onClick={onEdit}>
          <Pencil />
          Edit
        </button>
      </td>
    </tr>
  );
}

export function ConnectionsView({ overview }: { overview: Overview | undefined }) {
  const connections = useResource<{ items: Connection[] }>(CONNECTIONS);
  const [dialog, setDialog] = useState<{ editing?: Connection }>();
  const [wanted, setWanted] = useState("");
  const all = connections.data?.items ?? [];
  const matching = all.filter(({ code, address }) =>
    `${code} ${address}`.toLowerCase().includes(wanted.trim().toLowerCase()),
  );

  return (
    <>
      <PageHeader
        title="Connections"
        about="Where a channel’s rows go. A change takes effect at the next attempt, with no release."
      >
        {all.length > 10 && (
          <input
            type="search"
            aria-label="Filter"
            placeholder="Code or address"
            value={wanted}
            onInput={(event) => setWanted(event.currentTarget.value)}
          />
        )}
        <button type="button" class="button primary" onClick={() => setDialog({})}>
          <Plus />
          Add connection
        </button>
      </PageHeader>
      <section class="panel" aria-label="Connections">
        <Loaded from={connections}>
          {() =>
            matching.length === 0 ? (
              <Empty icon={Cable} title={all.length > 0 ? "No connection matches" : "No connections yet"}>
                A connection gives one recipient an address and credentials, under a code that rows can name.
              </Empty>
            ) : (
              <table>
                <thead>
                  <tr>
                    <th>Connection</th>
                    <th class="w-m">State</th>
                    <th>Credentials</th>
                    <th class="w-m">Limits</th>
                    <th class="buttons" aria-label="Actions" />
                  </tr>
                </thead>
                <tbody>
                  {matching.slice(0, MOST_SHOWN).map((each) => (
                    <Row
                      key={each.code}
                      connection={each}
                      overview={overview}
                      onEdit={() => setDialog({ editing: each })}
                    />
                  ))}
                </tbody>
              </table>
            )
          }
        </Loaded>
      </section>
      {matching.length > MOST_SHOWN && <small>These are the first {MOST_SHOWN}. Filter to find the others.</small>}
      {dialog && <ConnectionDialog editing={dialog.editing} onClose={() => setDialog(undefined)} />}
    </>
  );
}
