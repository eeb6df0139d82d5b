import { expect, test } from "vitest";
import { refusal } from "../../engine/support.ts";
import { outboxOn } from "../../support/outbox.ts";
import { sqlite } from "../../support/stores.ts";

test("a destination matches in any spelling of its origin, and one with a path is refused", async () => {
  const { call, operations } = await outboxOn(sqlite);
  const target = "https://a.example/hooks";
  await call("stageOutboundRequest", { requestId: "r", medium: "webhook", target, body: "{}" });
  for (const destination of ["https://a.example", "https://a.example/", "HTTPS://A.example:443"]) {
    expect((await operations.list({ destination })).items).toMatchObject([{ id: "r" }]);
  }
  await expect(operations.list({ destination: target })).rejects.toEqual(
    refusal("invalidArgument", "write https://a.example"),
  );
});
