import type { Engine } from "../../engine/engine.ts";
import type { Table } from "../../engine/tables/table.ts";
import type { Channel } from "../channels/channel.ts";

export const REQUEST_CONCEPT = "v1:platform:outboundRequest";
export const ATTEMPT_CONCEPT = "v1:platform:outboundAttempt";
export const REQUESTS = '"memql_platform__outboundRequest"';

/** The outbound rows of one database, as one node sees them. */
export interface Platform {
  engine: Engine;
  /** This node's, by name. */
  channels: ReadonlyMap<string, Channel>;
  /** This node's name, for the attempt log. */
  node: string;
}

export function requestTable({ engine }: Platform): Table {
  return engine.rows(REQUEST_CONCEPT).table;
}
