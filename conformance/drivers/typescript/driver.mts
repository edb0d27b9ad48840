// Lets the conformance suite judge the TypeScript client. docs/conformance.md has the protocol.
import { createInterface } from "node:readline";
import { Client, type Status, WaitTimeoutError, WorkflowError, WorkflowFailedError } from "wkflow";

type Request = Record<string, string | undefined>;

const bytes = (hex = "") => Buffer.from(hex, "hex");
const text = (hex = "") => bytes(hex).toString();
const optional = <T,>(value: string | undefined, read: (value: string) => T) =>
  value === undefined ? undefined : read(value);
const hex = (value?: string | Uint8Array) =>
  value === undefined ? null : Buffer.from(value).toString("hex");

let client: Client;

function open(request: Request): object {
  try {
    client = new Client(text(request.class), {
      url: optional(request.url, text),
      token: optional(request.token, text),
      timeoutMs: optional(request.timeout_ms, Number),
      retries: optional(request.retries, Number),
    });
    return { result: "ok" };
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    return { result: "rejected", message: hex(error.message) };
  }
}

async function perform(request: Request): Promise<object> {
  const id = text(request.id);
  const timeoutMs = optional(request.timeout_ms, Number);
  switch (request.op) {
    case "open":
      return open(request);
    case "start":
      return statusReply(await client.start(id, bytes(request.input)));
    case "status":
      return statusReply(await client.status(id));
    case "cancel":
      return statusReply(await client.cancel(id));
    case "send_event": {
      const key = optional(request.key, text);
      await client.sendEvent(id, text(request.name), bytes(request.payload), { key });
      return { result: "ok" };
    }
    case "progress":
      return { result: "progress", progress: hex(await client.progress(id)) };
    case "wait": {
      const event = optional(request.event, text);
      return { ...statusReply(await client.wait(id, { timeoutMs, event })), reached: true };
    }
    case "result":
      return { result: "output", output: hex(await client.result(id, { timeoutMs })) };
    default:
      throw new Error(`unknown op ${request.op}`);
  }
}

function statusReply(status: Status): object {
  return {
    result: "status",
    state: status.state,
    wake_at: status.wakeAt?.toString() ?? null,
    waiting_for: status.waitingFor.map(hex),
    output: hex(status.output),
    error: hex(status.error),
    positions: status.positions.toString(),
    is_held: status.isHeld,
  };
}

function errorReply(error: unknown): object {
  if (error instanceof WaitTimeoutError) {
    return { ...statusReply(error.lastStatus), reached: false };
  }
  if (error instanceof WorkflowFailedError) {
    return { result: "failed", state: error.lastStatus.state, message: hex(error.message) };
  }
  if (!(error instanceof WorkflowError)) throw error;
  const { kind, status, message, undelivered } = error;
  return { result: "error", kind, status, message: hex(message), undelivered };
}

const features = ["http", "wait", "result", "extensions", "threads", "exact-messages"];
console.log(JSON.stringify({ protocol: 1, features }));
for await (const line of createInterface({ input: process.stdin })) {
  const request: Request = JSON.parse(line);
  const requests = request.ids?.split(",").map((id) => ({ op: "status", id })) ?? [request];
  const replies = await Promise.all(requests.map((each) => perform(each).catch(errorReply)));
  for (const reply of replies) console.log(JSON.stringify(reply));
}
