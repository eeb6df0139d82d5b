import type { Settings } from "../settings.ts";
import { MEDIA, type Medium } from "../states.ts";

/** A node serves the media that have an allowlist, and an agent all of them; email also needs a mail transport. */
export function servedMedia(settings: Settings, agent: boolean): Medium[] {
  return MEDIA.filter(
    (medium) => (agent || settings[`${medium}Allowlist`].length > 0) && (medium !== "email" || settings.mail),
  );
}
