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

async function request(method, url, { key, ...options }) {
  const headers = {
    ...(hasToken() && { authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` }),
    ...(key && { "idempotency-key": key }),
  };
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

const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
const hexOfText = (text) => hex(new TextEncoder().encode(text));

// A browser sends a request again by itself if its connection closes with no reply. With a key, it counts once.
export const newKey = () => hex(crypto.getRandomValues(new Uint8Array(16)));

const read = (path, query, signal) => request("GET", `control/v1/${path}?${new URLSearchParams(query)}`, { signal });
const readJson = async (...what) => (await read(...what)).json();
const write = async (path, fields, key = newKey()) =>
  (await request("POST", `control/v1/${path}`, { body: JSON.stringify(fields), key })).json();
const call = (address, path, body) => request("POST", `call/${encoded(address)}/${path}`, { body });

// On the manual clock a read runs what is due. The page would rather see a slow step than wait for it.
const AT_ONCE = { wait: "no" };

export const overview = (signal) => readJson("runner", AT_ONCE, signal);
export const instances = (query, signal) => readJson("instances", { ...query, ...AT_ONCE }, signal);
export const relatives = (address, signal) => readJson(`instances/${encoded(address)}/relatives`, {}, signal);
export const advance = (ms) => write("clock/advance", { ms, count_deleted: true });
export const advanceToNext = () => write("clock/next", { count_deleted: true });
export const start = (address, input) => call(address, "wasmkeep-workflow/v1/start", input);

// `kind` is "resume", "fork" or "delete". The preview says what the repair would do, or is refused as that would be.
export const preview = (kind, address, query) => readJson(`instances/${encoded(address)}/${kind}`, query);
export const repair = (kind, address, fields) => write(`instances/${encoded(address)}/${kind}`, fields);

// Gives the state that the instance is then in.
export const cancel = async (address) =>
  stateInFrame(await (await call(address, "wasmkeep-workflow/v1/cancel")).arrayBuffer());

export async function sendEvent(address, name, payload, key) {
  try {
    await call(address, `wkflow/v1/event?name=${hexOfText(name)}&key=${hexOfText(key)}`, payload);
  } catch (error) {
    if (error.message !== "not a workflow path") throw error;
    // The class knows no keys, so the runner remembers this one for it.
    await write(`instances/${encoded(address)}/event`, { name, payload }, key);
  }
}

// The history as the server wrote it, or null if there is no such instance.
export async function historyText(address, signal) {
  if (!isAddress(address)) return null;
  try {
    return await (await read(`instances/${encoded(address)}`, AT_ONCE, signal)).text();
  } catch (error) {
    if (error.status === 404 && error.fields) return null;
    throw error;
  }
}
