import { useEffect, useState } from "preact/hooks";
import { type ApiError, changes, read } from "./api.ts";

const REFRESH_MS = 3000;

/** After a failed refresh it has both: the last data, and why that is not newer. */
export interface Resource<Data> {
  data?: Data;
  error?: ApiError;
}

/** Reads `path` and keeps it fresh while the tab is visible and the view is not `held` still. */
export function useResource<Data>(path: string, held = false): Resource<Data> {
  const [state, setState] = useState<Resource<Data> & { path?: string }>({});
  const changeCount = changes.value;

  useEffect(() => {
    if (held) return;
    let wanted = true;
    let timer: number | undefined;
    async function refresh(first: boolean): Promise<void> {
      if (first || !document.hidden) {
        const news = await read<Data>(path).then(
          (data) => ({ data, error: undefined }),
          (error: ApiError) => ({ error }),
        );
        if (!wanted) return;
        setState((old) => ({ ...(old.path === path && old), ...news, path }));
      }
      timer = window.setTimeout(refresh, REFRESH_MS, false);
    }
    void refresh(true);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [path, held, changeCount]);

  return state.path === path ? state : {};
}
