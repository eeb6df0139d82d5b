import { CircleCheck, RotateCw, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Page, ParkedRun } from "../../operations.ts";
import { change } from "../api.ts";
import { capped, plural } from "../format.ts";
import { href, query } from "../location.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Empty, Loaded, Pager, Panel } from "../parts/layout.tsx";
import { Relative } from "../parts/time.tsx";
import { useResource } from "../resource.ts";

const WORDS = {
  retry: {
    verb: "Retry",
    done: "Requeued",
    effect:
      "A failed run was rolled back, so running it again repeats nothing. If it keeps failing, it is parked again.",
  },
  discard: {
    verb: "Discard",
    done: "Discarded",
    effect:
      "The automation will never run for this event, and that cannot be undone. Events waiting behind it go ahead.",
  },
};

/** With no run, every parked one. */
interface Request {
  action: keyof typeof WORDS;
  run?: ParkedRun;
}

function RunDialog({ action, run, onClose }: Request & { onClose: () => void }) {
  const { verb, done, effect } = WORDS[action];
  async function confirm(): Promise<string> {
    const { changed } = await change<{ changed: number }>(
      "POST",
      `/-/runs/${action}`,
      run ? { ids: [run.id] } : { all: true },
    );
    return `${done} ${plural(changed, "run")}.`;
  }
  const title = `${verb} ${run ? `this run of ${run.automation}` : "every parked run"}?`;
  return (
    <Dialog title={title} confirm={verb} danger={action === "discard"} onConfirm={confirm} onClose={onClose}>
      <p>{effect}</p>
    </Dialog>
  );
}

function Row({ run, ask }: { run: ParkedRun; ask: (request: Request) => void }) {
  return (
    <tr>
      <td class="lead">
        <span class="mono clip">{run.automation}</span>
        <small class="clip">{run.rowId ? `for row ${run.rowId}` : "scheduled"}</small>
      </td>
      <td class="full">
        <p>{run.lastError}</p>
        <small>
          <Relative time={run.createdAt} /> · {plural(run.attempts, "attempt")}
          {run.waitingBehind > 0 && ` · ${capped(run.waitingBehind)} waiting behind it`}
        </small>
      </td>
      <td class="buttons">
        <button type="button" class="button quiet" onClick={() => ask({ action: "retry", run })}>
          <RotateCw />
          Retry
        </button>
        <button type="button" class="button quiet" onClick={() => ask({ action: "discard", run })}>
          <Trash2 />
          Discard
        </button>
      </td>
    </tr>
  );
}

export function ParkedRuns({ cursor }: { cursor: string | undefined }) {
  const runs = useResource<Page<ParkedRun>>(`/-/runs${query({ cursor })}`);
  const [request, ask] = useState<Request>();
  const retryAll = !!runs.data?.items.length && (
    <button type="button" class="button" onClick={() => ask({ action: "retry" })}>
      <RotateCw />
      Retry all
    </button>
  );
  return (
    <>
      <Panel title="Parked runs" aside={retryAll}>
        <Loaded from={runs}>
          {({ items }) =>
            items.length === 0 ? (
              <Empty icon={CircleCheck} title="No parked runs">
                A run that fails on every attempt waits here for you.
              </Empty>
            ) : (
              <table>
                <thead>
                  <tr>
                    <th class="w-l">Automation</th>
                    <th>Error</th>
                    <th class="buttons" aria-label="Actions" />
                  </tr>
                </thead>
                <tbody>
                  {items.map((run) => (
                    <Row key={run.id} run={run} ask={ask} />
                  ))}
                </tbody>
              </table>
            )
          }
        </Loaded>
      </Panel>
      <Pager
        first={cursor && href("automations")}
        next={runs.data?.cursor && href("automations", { cursor: runs.data.cursor })}
      />
      {request && <RunDialog {...request} onClose={() => ask(undefined)} />}
    </>
  );
}
