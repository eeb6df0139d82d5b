/** Serves the built console. The page is public; it holds no data until it is given the admin token. */
import { join } from "node:path";
import fastifyStatic from "@fastify/static";
import { PACKAGE_ROOT } from "../../program.ts";
import { PUBLIC } from "./access.ts";
import type { App } from "./schemas.ts";

const PAGE_HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    ...["script", "style", "font", "img", "connect"].map((kind) => `${kind}-src 'self'`),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join("; "),
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "no-referrer",
};

export async function consoleRoutes(app: App): Promise<void> {
  const root = join(PACKAGE_ROOT, "dist/outbound/operator/console");
  const options = { config: PUBLIC, schema: { hide: true } };
  await app.register(fastifyStatic, { root, serve: false });

  // Every address here and in the page is relative, so a proxy may mount the node under a path of its own.
  app.get("/", options, (_request, reply) => reply.redirect("console"));
  app.get("/console", options, (_request, reply) => reply.headers(PAGE_HEADERS).sendFile("index.html"));
  app.get<{ Params: { file: string } }>("/console/:file", options, ({ params: { file } }, reply) =>
    file
      ? reply.sendFile(file, join(root, "console"), { maxAge: "1y", immutable: true })
      : reply.redirect("../console"),
  );
}
