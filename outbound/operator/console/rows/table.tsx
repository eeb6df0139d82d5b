import type { RowSummary } from "../../operations.ts";
import { href } from "../location.ts";
import { MEDIUM_ICONS, StatusBadge } from "../parts/badge.tsx";
import { Relative } from "../parts/time.tsx";

interface Props {
  rows: RowSummary[];
  selected: RowSummary[];
  onSelect: (rows: RowSummary[]) => void;
}

function Row({ row, checked, onToggle }: { row: RowSummary; checked: boolean; onToggle: () => void }) {
  const Medium = MEDIUM_ICONS[row.medium];
  const name = row.idempotencyKey ?? row.id;
  return (
    <tr class={checked ? "selected" : undefined}>
      <td class="check">
        <input type="checkbox" aria-label={`Select ${name}`} checked={checked} onChange={onToggle} />
      </td>
      <td class="lead">
        <a class="mono clip" href={href("row", { id: row.id })}>
          {name}
        </a>
        <small class="clip">{row.subject ?? row.channel ?? row.requestedBy}</small>
      </td>
      <td>
        <StatusBadge status={row.status} />
      </td>
      <td class="full">
        <span class="with-icon">
          <Medium aria-label={row.medium} />
          <span class="clip">{row.target ?? row.destination}</span>
        </span>
        <small class="clip">{row.lastError}</small>
      </td>
      <td class="numeric" data-label="Attempts">
        {row.attempts}
      </td>
      <td class="numeric muted" data-label="Staged">
        <Relative time={row.createdAt} />
      </td>
    </tr>
  );
}

export function RowTable({ rows, selected, onSelect }: Props) {
  const ids = new Set(selected.map(({ id }) => id));
  const all = rows.every(({ id }) => ids.has(id));
  return (
    <table class="rows">
      <thead>
        <tr>
          <th class="check">
            <input
              type="checkbox"
              aria-label="Select this page"
              checked={all}
              onChange={() => onSelect(all ? [] : rows)}
            />
          </th>
          <th class="w-l">Id or key</th>
          <th class="w-m">Status</th>
          <th>Destination</th>
          <th class="w-s numeric">Attempts</th>
          <th class="w-m numeric">Staged</th>
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <Row
            key={row.id}
            row={row}
            checked={ids.has(row.id)}
            onToggle={() => onSelect(ids.has(row.id) ? selected.filter(({ id }) => id !== row.id) : [...selected, row])}
          />
        ))}
      </tbody>
    </table>
  );
}
