import { Trash2, Workflow } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Overview, Subscription } from "../../operations.ts";
import { change } from "../api.ts";
import { number, plural } from "../format.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Empty, Loaded, Panel } from "../parts/layout.tsx";
import type { Resource } from "../resource.ts";

function RemoveDialog({ subscription, onClose }: { subscription: Subscription; onClose: () => void }) {
  const { automation, waiting } = subscription;
  async function remove(): Promise<string> {
    const { dropped } = await change<{ dropped: number }>(
      "DELETE",
      `/-/subscriptions/${encodeURIComponent(automation)}`,
    );
    return `Removed ${automation} and ${plural(dropped, "event")}.`;
  }
  return (
    <Dialog title={`Remove ${automation}?`} confirm="Remove subscription" danger onConfirm={remove} onClose={onClose}>
      <p>
        This drops {plural(waiting, "waiting event")} for good, and stores no more. Do it when the automation has been
        retired. If its node is only down, leave it: the events run when the node is back.
      </p>
    </Dialog>
  );
}

function Row({ subscription, onRemove }: { subscription: Subscription; onRemove: () => void }) {
  const { automation, event, concept, served, waiting } = subscription;
  return (
    <tr>
      <td class="lead mono">{automation}</td>
      <td class="full">
        <span class="clip">{concept}</span>
        <small>{event}</small>
      </td>
      <td>
        <span class="state" data-tone={served ? "sent" : "retrying"}>
          {served ? "Served" : "No live node"}
        </span>
      </td>
      <td class="numeric" data-label="Waiting">
        {number(waiting)}
      </td>
      <td class="buttons">
        {!served && (
          <button type="button" class="button quiet" aria-label={`Remove ${automation}`} onClick={onRemove}>
            <Trash2 />
            Remove
          </button>
        )}
      </td>
    </tr>
  );
}

export function Subscriptions({ status }: { status: Resource<Overview> }) {
  const [removing, setRemoving] = useState<Subscription>();
  return (
    <Panel title="Subscriptions">
      <Loaded from={status}>
        {({ subscriptions }) =>
          subscriptions.length === 0 ? (
            <Empty icon={Workflow} title="No subscriptions">
              An automation with an event trigger registers here when its node starts.
            </Empty>
          ) : (
            <table>
              <thead>
                <tr>
                  <th class="w-l">Automation</th>
                  <th>Trigger</th>
                  <th class="w-m">State</th>
                  <th class="w-s numeric">Waiting</th>
                  <th class="buttons" aria-label="Actions" />
                </tr>
              </thead>
              <tbody>
                {subscriptions.map((each) => (
                  <Row key={each.automation} subscription={each} onRemove={() => setRemoving(each)} />
                ))}
              </tbody>
            </table>
          )
        }
      </Loaded>
      {removing && <RemoveDialog subscription={removing} onClose={() => setRemoving(undefined)} />}
    </Panel>
  );
}
