// The runner's control API and its gateway. URLs are relative, so a base path needs no setting.

import { stateInFrame } from "./records.js";

const TOKEN = "wkflow-token";

// A request that was answered with an error. `callError` is its kind, if it was a call that failed.
// `fields` is the answer's JSON, if it came from the control API.
export class Refused extends Error {
  constructor(message, details) {
    super(message);
    Object.assign(this, details);
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const setToken = (token) => sessionStorage.setItem(TOKEN, token);

async function request(method, url, options) {
  const headers = hasToken() ? { authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  const response = await fetch(url, { method, headers, cache: "no-store", ...options });
  if (response.ok) return response;
  const { status } = response;
  const callError = response.headers.get("wkflow-call-error");
  const fields = response.headers.has("wkflow-control") && (await response.json());
  const text = fields ? fields.error : (await response.text()).trim() || callError;
  throw new Refused(text || `HTTP ${status}`, { status, callError, fields });
}

// A browser would resolve any other text as a path, and reach some other route.
export function isAddress(address) {
  const parts = address.split("/");
  return parts.length === 2 && parts.every((part) => !["", ".", ".."].includes(part));
}

const encoded = (address) => address.split("/").map(encodeURIComponent).join("/");

const read = (path, signal) => request("GET", `control/v1/${path}`, { signal });
const write = async (path, fields) =>
  (await request("POST", `control/v1/${path}`, { body: JSON.stringify(fields) })).json();
const call = (address, path, body) =>
  request("POST", `call/${encoded(address)}/wasmkeep-workflow/v1/${path}`, { body });

export const overview = async (signal) => (await read("runner", signal)).json();
export const instances = async (query, signal) =>
  (await read(`instances?${new URLSearchParams(query)}`, signal)).json();
export const advance = (ms) => write("clock/advance", { ms });
export const advanceToNext = () => write("clock/next", {});
export const start = (address, input) => call(address, "start", input);

// Gives the state that the instance is then in.
export const cancel = async (address) => stateInFrame(await (await call(address, "cancel")).arrayBuffer());

export function sendEvent(address, name, payload) {
  const hex = Array.from(new TextEncoder().encode(name), (b) => b.toString(16).padStart(2, "0"));
  return call(address, `event?name=${hex.join("")}`, payload);
}

// The history as the server wrote it, or null if there is no such instance.
export async function historyText(address, signal) {
  if (!isAddress(address)) return null;
  try {
    return await (await read(`instances/${encoded(address)}`, signal)).text();
  } catch (error) {
    if (error.status === 404 && error.fields) return null;
    throw error;
  }
}
