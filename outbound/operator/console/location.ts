/** The view and its filters live after the `#`, where they can be bookmarked and no proxy logs them. */
import { effect, signal } from "@preact/signals";

export type Params = Record<string, string | undefined>;

function current(): { view: string; params: Params } {
  const [view = "", ...query] = window.location.hash.replace(/^#\/?/, "").split("?");
  return { view, params: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

export const place = signal(current());
window.addEventListener("hashchange", () => {
  place.value = current();
});

/** The filters of the list that was last open, for the way back from a card. */
export const lastList = signal<Params>({});
effect(() => {
  if (place.value.view === "rows") lastList.value = place.value.params;
});

/** `?a=1`, without the blank values. */
export function query(params: Params): string {
  const search = new URLSearchParams(Object.entries(params).flatMap(([key, value]) => (value ? [[key, value]] : [])));
  return search.size > 0 ? `?${search}` : "";
}

export function href(view: string, params: Params = {}): string {
  return `#/${view}${query(params)}`;
}

export function go(view: string, params?: Params): void {
  window.location.hash = href(view, params);
  place.value = current();
}

/** Changes some filters, from page one. It reads the address, which a click moves before the page is drawn again. */
export function refine(change: Params): void {
  const { view, params } = current();
  go(view, { ...params, cursor: undefined, ...change });
}
