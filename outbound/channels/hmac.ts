import { createHmac, hash } from "node:crypto";

const BLOCK_BYTES = 64;
const DIGEST_BYTES = 32;
/** Up to here, setting up an `Hmac` object costs about as much as the hashing. */
const SMALL_BYTES = 2048;

/** HMAC-SHA256 of an ASCII prefix followed by a body. */
export type Mac = (prefix: string, body: Buffer, encoding: "base64" | "hex") => string;

/** Small messages take RFC 2104's two hashes directly, over buffers that already start with the padded key. */
export function createMac(secret: Buffer): Mac {
  const key = secret.length > BLOCK_BYTES ? hash("sha256", secret, "buffer") : secret;
  const padded = (pad: number, room: number): Buffer => {
    const block = Buffer.alloc(BLOCK_BYTES + room, pad);
    for (const [index, byte] of key.entries()) block[index] = byte ^ pad;
    return block;
  };
  const outer = padded(0x5c, DIGEST_BYTES);
  const inner = padded(0x36, SMALL_BYTES);

  return (prefix, body, encoding) => {
    const length = prefix.length + body.length;
    if (length > SMALL_BYTES) return createHmac("sha256", secret).update(prefix).update(body).digest(encoding);
    inner.write(prefix, BLOCK_BYTES, "latin1");
    inner.set(body, BLOCK_BYTES + prefix.length);
    outer.write(hash("sha256", inner.subarray(0, BLOCK_BYTES + length), "binary"), BLOCK_BYTES, "latin1");
    return hash("sha256", outer, encoding);
  };
}
