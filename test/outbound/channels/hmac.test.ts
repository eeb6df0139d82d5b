import { createHmac, randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { createMac } from "../../../outbound/channels/hmac.ts";

test.each([1, 32, 63, 64, 65, 200])(
  "a key of %i bytes gives OpenSSL's digest, for bodies long and short in turn",
  (bytes) => {
    const key = randomBytes(bytes);
    const mac = createMac(key);
    for (const size of [1000, 0, 2043, 2044, 2045, 1, 70_000, 55]) {
      const body = randomBytes(size);
      expect(mac("a.1.", body, "hex")).toBe(createHmac("sha256", key).update("a.1.").update(body).digest("hex"));
    }
  },
);
