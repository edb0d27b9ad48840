// WasmKeep's `orders` example, as docs/protocol.md describes it.
import env from "wasmkeep:actor/env@0.2.0";

import { fetch, text, utf8 } from "./http.js";
import { Fail, serveWorkflow } from "./workflow.js";

function order(wf, input) {
  const pairs = text(input).split(";").map((pair) => /^(.*?)=(.*)$/s.exec(pair.trim()));
  const field = (key) => pairs.find((pair) => pair?.[1] === key)?.[2];
  const isU64 = (digits) => /^\+?\d+$/.test(digits) && BigInt(digits) < 2n ** 64n;
  const number = (key, otherwise) => (isU64(field(key)) ? Number(field(key)) : otherwise);
  const item = field("item") ?? "something";
  const step = (name, subject) => wf.step(name, (key) => record(key, `${name}:${subject}`));

  const reservation = step("reserve", item);
  wf.sleep("cool-off", number("cooloff_ms", 1000));
  if (wf.waitForEvent("approved", number("approve_within_ms", 86_400_000)) === null) {
    step("release", item);
    throw new Fail(`not approved in time: ${reservation} was released`);
  }
  step("charge", item);
  step("notify", "buyer");
  step("notify", "warehouse");
  return utf8(`shipped ${item}`);
}

// A step's effect is a request to the ledger at LEDGER_URL. Without that variable it has none.
function record(key, entry) {
  const url = env.get("LEDGER_URL");
  if (url === null) return `${entry}#1`;
  const response = fetch("POST", url, [["idempotency-key", key]], utf8(entry));
  if (response.status !== 200) throw new Error(`the ledger answered ${response.status}`);
  return text(response.body);
}

export const { incomingHandler, onInit, onAlarm } = serveWorkflow(order);

export function onWebsocketOpen() {
  throw "a workflow has no websockets";
}
export function onWebsocketMessage() {}
export function onWebsocketClose() {}
