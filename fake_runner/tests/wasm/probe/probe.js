// An actor that does as it is told. A request's body is JavaScript, and the answer is its value as
// JSON. The variables ON_INIT and ON_ALARM hold the code of those handlers.
import environment from "wasi:cli/environment@0.2.12";
import stderr from "wasi:cli/stderr@0.2.12";
import stdout from "wasi:cli/stdout@0.2.12";
import monotonic from "wasi:clocks/monotonic-clock@0.2.12";
import preopens from "wasi:filesystem/preopens@0.2.12";
import types from "wasi:http/types@0.2.12";
import poll from "wasi:io/poll@0.2.12";
import tcp from "wasi:sockets/tcp-create-socket@0.2.12";
import actors from "wasmkeep:actor/actors@0.2.0";
import alarms from "wasmkeep:actor/alarms@0.2.0";
import calls from "wasmkeep:actor/calls@0.2.0";
import env from "wasmkeep:actor/env@0.2.0";
import storage from "wasmkeep:actor/storage@0.2.0";
import websockets from "wasmkeep:actor/websockets@0.2.0";

import { bodyOf, fetch, headersOf, respond, text, utf8 } from "./http.js";
import { exec, execDurable, query } from "./sql.js";

const message = (code, more) => ({ method: "POST", path: "/", headers: [], body: utf8(code), ...more });
const ask = (address, code, more) => JSON.parse(text(actors.call(address, message(code, more)).body));
const sleep = (ms) => monotonic.subscribeDuration(BigInt(ms * 1e6)).block();
const trap = () => poll.poll([]);

// The value of `attempt`, or what it threw.
function caught(attempt) {
  try {
    return attempt();
  } catch (error) {
    return error.payload ?? error.message;
  }
}

function json(_, value) {
  if (value instanceof Uint8Array) return { bytes: Array.from(value) };
  return typeof value === "bigint" ? Number(value) : (value ?? null);
}

export const incomingHandler = {
  handle(request, out) {
    let answers = true; // Code that sets this to false answers by itself, or not at all.
    const value = eval(text(bodyOf(request)));
    request[Symbol.dispose]();
    if (answers) respond(out, 200, [], utf8(JSON.stringify(value, json)));
  },
};

export const onInit = () => void eval(env.get("ON_INIT"));
export const onAlarm = () => void eval(env.get("ON_ALARM"));
export function onWebsocketOpen() {}
export function onWebsocketMessage() {}
export function onWebsocketClose() {}
