// What the conformance suite cannot see: signals, JSON, arguments and transports.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { type TestContext, test } from "node:test";
import { inspect } from "node:util";
import { CallError, Client, type Transport } from "wkflow";

async function serve(t: TestContext, listener: RequestListener): Promise<Client> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return new Client("orders", {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
  });
}

/** A client of an instance whose progress is the last payload that it was sent. */
function echo(): Client {
  let frame = Buffer.alloc(12);
  const transport: Transport = {
    async call({ method, body }) {
      if (method === "POST") {
        frame = Buffer.concat([Buffer.from("000000000000000100000000", "hex"), body]);
        frame.writeUInt32BE(body.length, 8);
      }
      return { status: 200, body: frame };
    },
  };
  return new Client("echo", { transport });
}

test("a signal ends a call in flight, with its reason", async (t) => {
  let controller: AbortController;
  const orders = await serve(t, () => controller.abort("enough"));
  for (const operation of [
    (signal: AbortSignal) => orders.sendEvent("o-1", "paid", "", { signal }),
    (signal: AbortSignal) => orders.result("o-1", { timeoutMs: Infinity, signal }),
  ]) {
    controller = new AbortController();
    await assert.rejects(operation(controller.signal), (reason) => reason === "enough");
  }
});

test("a signal ends the retries", async () => {
  const controller = new AbortController();
  let requests = 0;
  const fetch = async (_: string, { signal }: RequestInit) => {
    signal?.throwIfAborted();
    requests++;
    setTimeout(() => controller.abort());
    return new Response(null, { status: 503, headers: { "retry-after": "20" } });
  };
  const status = new Client("orders", { fetch }).status("o-1", controller);
  await assert.rejects(status, { name: "AbortError" });
  assert.equal(requests, 1);
});

test("a wait with no timeout cuts no poll short", async () => {
  const transport: Transport = {
    async call({ signal }) {
      await new Promise((resolve) => setTimeout(resolve, 5)); // A timer that overflows takes 1 ms.
      return { status: signal?.aborted ? 500 : 404, body: new Uint8Array() };
    },
  };
  const [client, signal] = [new Client("orders", { transport }), AbortSignal.timeout(60_000)];
  await assert.rejects(client.wait("o-1", { timeoutMs: Infinity, signal }), { kind: "unknown" });
});

test("JSON arrives unchanged, or not at all", async () => {
  const client = echo();
  for (const lost of [undefined, { total: Number.NaN }, [new Map()], new Uint8Array(1), 1n]) {
    await assert.rejects(client.sendEventJson("e", "next", lost), TypeError);
  }
  assert.equal(await client.progressJson("e"), undefined);

  const value = { id: "9007199254740993", most: Number.MAX_SAFE_INTEGER, atoms: 6.02e23 };
  await client.sendEventJson("e", "next", value, { key: "k" });
  assert.deepEqual(await client.progressJson("e"), value);
  await client.sendEvent("e", "next", '{"cents": -9007199254740993}');
  await assert.rejects(client.progressJson("e"), /"cents" is too large/);
  await client.sendEvent("e", "next", Uint8Array.of(0x22, 0xff, 0x22));
  await assert.rejects(client.progressJson("e"), TypeError);
  await client.sendEvent("e", "next", "");
  assert.equal(await client.progressJson("e"), null);
});

test("what cannot be sent as it is, is refused", async () => {
  await assert.rejects(echo().start("e", "\uD800"), /input holds a lone surrogate/);
  await assert.rejects(echo().start("e", { item: "lamp" } as never), /must be a string or bytes/);
  await assert.rejects(echo().status("\uD800"), /name must be UTF-8/);
  await assert.rejects(echo().wait("e", { timeoutMs: Number.NaN }), RangeError);
});

test("a transport's failure is undelivered only if it says so", async () => {
  for (const [cause, undelivered] of [
    [new Error("broken"), false],
    [new CallError("failed", "no route", { undelivered: true }), true],
  ] as const) {
    const client = new Client("orders", { transport: { call: () => Promise.reject(cause) } });
    await assert.rejects(client.sendEvent("o-1", "paid"), { kind: "call", undelivered });
  }
});

test("a log of a client shows no token", () => {
  const shown = inspect(new Client("orders", { token: "s3cret" }), { showHidden: true, depth: 9 });
  assert.doesNotMatch(shown, /s3cret/);
});

test("a child process inherits no socket", async (t) => {
  const orders = await serve(t, (_, response) => response.setHeader("wkflow-relayed", "1").end());
  await orders.sendEvent("o-1", "paid");
  const open = execFileSync("ls", ["-lL", "/proc/self/fd/"], { encoding: "utf8" });
  assert.doesNotMatch(open, /^s.* ([3-9]|\d\d+)$/m); // Node's own pipes, 0 to 2, are sockets.
});
