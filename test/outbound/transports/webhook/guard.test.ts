import { expect, test } from "vitest";
import { courierWith, direct, onChannel, receiving } from "../../../support/courier.ts";

const LOOPBACK = [{ address: "127.0.0.1", family: 4 }];

async function setUp(scheme, resolve, overrides = {}) {
  const receiver = await receiving();
  const url = `${scheme}://shop.test:${receiver.port}/hooks`;
  return { receiver, url, courier: courierWith({ webhookAllowlist: [url], ...overrides }, { resolve }) };
}

test("an admitted name is delivered to, with one lookup for concurrent rows", async () => {
  let lookups = 0;
  const { receiver, url, courier } = await setUp("http", async () => {
    lookups++;
    return LOOPBACK;
  });
  await Promise.all([1, 2, 3].map(() => courier.send(direct(url))));
  expect(receiver.requests.map(({ headers }) => headers.host)).toEqual(Array(3).fill(`shop.test:${receiver.port}`));
  expect(lookups).toBe(1);
});

test("a name that resolves to a private address and is not admitted gets no connection", async () => {
  const { receiver, url, courier } = await setUp("https", async () => LOOPBACK);
  const error = expect.stringContaining("shop.test resolves to 127.0.0.1, which is a private address");
  expect(await courier.send(direct(url))).toMatchObject({
    verdict: { errorClass: "policy", error },
    unreachable: false,
  });
  expect(receiver.connections).toBe(0);
});

test("the system's resolver is guarded too", async () => {
  const receiver = await receiving();
  const url = `https://localhost:${receiver.port}`;
  expect((await courierWith({ webhookAllowlist: [url] }).send(direct(url))).verdict).toMatchObject({
    errorClass: "policy",
  });
  expect(receiver.connections).toBe(0);
});

test("a name that does not resolve is an ordinary retry, even at most once", async () => {
  const { url, courier } = await setUp("http", () => Promise.reject(new Error("getaddrinfo ENOTFOUND shop.test")));
  const { verdict } = await courier.send(onChannel({ address: url }));
  expect(verdict).toEqual({ kind: "retry", error: "could not connect: getaddrinfo ENOTFOUND shop.test" });
});

test("a lookup that ends after the deadline leads to no connection", async () => {
  let answer;
  const answers = new Promise((resolve) => {
    answer = resolve;
  });
  const { receiver, url, courier } = await setUp("http", () => answers);
  expect((await courier.send(direct(url, { timeoutMs: 20 }))).verdict.kind).toBe("retry");
  answer(LOOPBACK);
  await courier.send(direct(url));
  expect([receiver.connections, receiver.requests.length]).toEqual([1, 1]);
});

test("a path off the allowlist gets no request, though its origin has an open connection", async () => {
  const { receiver, url, courier } = await setUp("http", async () => LOOPBACK);
  await courier.send(direct(url));
  expect((await courier.send(direct(`${url}-old`))).verdict).toMatchObject({ errorClass: "policy" });
  expect(receiver.requests).toHaveLength(1);
});

test.each([false, true])("user:pass@ is refused and not repeated (agent: %s)", async (agent) => {
  const receiver = await receiving();
  const courier = courierWith({ webhookAllowlist: [receiver.url] }, { agent });
  const report = await courier.send(direct(receiver.url.replace("//", "//ada:hunter2@")));
  expect(report).toMatchObject({ verdict: { errorClass: "policy" }, target: receiver.url });
  expect(JSON.stringify(report)).not.toContain("hunter2");
  expect(receiver.connections).toBe(0);
});
