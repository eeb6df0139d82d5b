import type { Overview } from "../../operations.ts";
import { PageHeader } from "../parts/layout.tsx";
import type { Resource } from "../resource.ts";
import { ParkedRuns } from "./runs.tsx";
import { Subscriptions } from "./subscriptions.tsx";

export function AutomationsView({ cursor, status }: { cursor: string | undefined; status: Resource<Overview> }) {
  return (
    <>
      <PageHeader title="Automations" about="Runs that kept failing, and the events that each automation listens to." />
      <ParkedRuns cursor={cursor} />
      <Subscriptions status={status} />
    </>
  );
}
