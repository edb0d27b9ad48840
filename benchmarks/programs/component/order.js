// The benchmark's order, on the runner of examples/actors/orders.
import { text, utf8 } from "./http.js";
import { serveWorkflow } from "./workflow.js";

const WEEK_MS = 7 * 86_400_000;

export const { incomingHandler, onInit, onAlarm } = serveWorkflow((wf, item) => {
  const reserved = wf.step("reserve", () => `reserved ${text(item)}`);
  const approver = wf.waitForEvent("approved", WEEK_MS);
  return utf8(wf.step("charge", () => `${reserved} for ${text(approver)}`));
});

export function onWebsocketOpen() {
  throw "a workflow has no websockets";
}
export function onWebsocketMessage() {}
export function onWebsocketClose() {}
