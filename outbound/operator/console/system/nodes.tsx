import { KeyRound, ServerOff } from "lucide-preact";
import type { NodeInfo, Overview } from "../../operations.ts";
import { sentence } from "../format.ts";
import { Chips } from "../parts/badge.tsx";
import { Empty, Loaded, PageHeader, Panel } from "../parts/layout.tsx";
import { Notice } from "../parts/notice.tsx";
import { Relative } from "../parts/time.tsx";
import type { Resource } from "../resource.ts";

function NodeTable({ nodes }: { nodes: NodeInfo[] }) {
  if (nodes.length === 0) {
    return (
      <Empty icon={ServerOff} title="No live node">
        Start one with <code>memql-outbound serve</code>.
      </Empty>
    );
  }
  return (
    <table>
      <thead>
        <tr>
          <th>Node</th>
          <th>Media</th>
          <th>Channels</th>
          <th class="w-m numeric">Started</th>
          <th class="w-m numeric">Last seen</th>
        </tr>
      </thead>
      <tbody>
        {nodes.map(({ name, agentTag, media, channels, startedAt, seenAt }) => (
          <tr key={name}>
            <td class="lead">
              <span class="mono clip">{name}</span>
              {agentTag && <small>Agent for {agentTag}</small>}
            </td>
            <td class="full" data-label="Media">
              <Chips names={media} />
            </td>
            <td class="full" data-label="Channels">
              <Chips names={channels} />
            </td>
            <td class="numeric muted" data-label="Started">
              <Relative time={startedAt} />
            </td>
            <td class="numeric muted" data-label="Last seen">
              <Relative time={seenAt} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function CredentialTable({ nodes }: { nodes: NodeInfo[] }) {
  const names = [...new Set(nodes.flatMap(({ credentials }) => Object.keys(credentials)))].sort();
  const where = (name: string, set: boolean) =>
    nodes.filter((node) => node.credentials[name] === set).map((node) => node.name);
  const credentials = names.map((name) => ({ name, set: where(name, true), missing: where(name, false) }));
  if (credentials.length === 0) {
    return (
      <Empty icon={KeyRound} title="No credentials are needed">
        When a channel or a connection names one, this shows which nodes have it.
      </Empty>
    );
  }
  return (
    <table>
      <thead>
        <tr>
          <th class="w-l">Credential</th>
          <th class="w-m">State</th>
          <th>Set on</th>
          <th>Missing on</th>
        </tr>
      </thead>
      <tbody>
        {credentials
          .sort((a, b) => b.missing.length - a.missing.length)
          .map(({ name, set, missing }) => (
            <tr key={name}>
              <td class="lead mono">{name}</td>
              <td>
                <span class="state" data-tone={missing.length > 0 ? "failed" : "sent"}>
                  {missing.length > 0 ? "Missing" : "Configured"}
                </span>
              </td>
              <td class="full" data-label="Set on">
                <Chips names={set} />
              </td>
              <td class="full" data-label="Missing on">
                <Chips names={missing} />
              </td>
            </tr>
          ))}
      </tbody>
    </table>
  );
}

export function NodesView({ status }: { status: Resource<Overview> }) {
  return (
    <>
      <PageHeader title="Nodes" about="The workers and agents that are alive, and what each can deliver." />
      <Loaded from={status}>
        {({ nodes, unserved }) => (
          <>
            {unserved.map(({ message }) => (
              <Notice key={message} tone="retrying">
                {sentence(message)}
              </Notice>
            ))}
            <Panel title="Live nodes">
              <NodeTable nodes={nodes} />
            </Panel>
            <Panel title="Credentials" aside={<small>Values never leave their node</small>}>
              <CredentialTable nodes={nodes} />
            </Panel>
          </>
        )}
      </Loaded>
    </>
  );
}
