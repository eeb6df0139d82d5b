import { signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { dateTime, span } from "../format.ts";

/** The database's clock, which wrote every time that is shown; the browser's may be minutes off. */
export const now = signal(Date.now());

export function useServerClock(serverNow: string | undefined): void {
  useLayoutEffect(() => {
    if (serverNow) now.value = Date.parse(serverNow);
  }, [serverNow]);
}

export function Relative({ time }: { time: string }) {
  const past = now.value - Date.parse(time);
  const text = past < 0 ? `in ${span(-past)}` : `${span(past)} ago`;
  return (
    <time dateTime={time} title={time}>
      {Math.abs(past) < 5000 ? "now" : text}
    </time>
  );
}

export function Exact({ time }: { time: string }) {
  return (
    <time dateTime={time} title={time}>
      {dateTime(time, { timeZoneName: "short" })}
    </time>
  );
}
