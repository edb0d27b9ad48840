// The runner's control API and its gateway. URLs are relative, so a base path needs no setting.

const TOKEN = "wkflow-token";

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const setToken = (token) => sessionStorage.setItem(TOKEN, token);

async function request(method, url, body) {
  const headers = hasToken() ? { authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  const response = await fetch(url, { method, headers, body, cache: "no-store" });
  if (response.ok) return response;
  const text = response.headers.has("wkflow-control")
    ? (await response.json()).error
    : (await response.text()).trim() || response.headers.get("wkflow-call-error");
  throw new Refused(response.status, text || `HTTP ${response.status}`);
}

// No id holds a slash, so an address splits in one way only.
const encoded = (address) => address.split("/").map(encodeURIComponent).join("/");

const read = async (path) => (await request("GET", `control/v1/${path}`)).json();
const write = async (path, fields) =>
  (await request("POST", `control/v1/${path}`, JSON.stringify(fields))).json();
const call = (address, path, body) =>
  request("POST", `call/${encoded(address)}/wasmkeep-workflow/v1/${path}`, body);

export const overview = () => read("runner");
export const instances = (query) => read(`instances?${new URLSearchParams(query)}`);
export const advance = (ms) => write("clock/advance", { ms });
export const advanceToNext = () => write("clock/next", {});
export const start = (address, input) => call(address, "start", input);
export const cancel = (address) => call(address, "cancel");

// As the server wrote it: parsing would round integers past 2^53. Null if there is none.
export async function historyText(address) {
  try {
    return await (await request("GET", `control/v1/instances/${encoded(address)}`)).text();
  } catch (error) {
    if (error.status === 404 || error.status === 400) return null;
    throw error;
  }
}

export function sendEvent(address, name, payload) {
  const hex = Array.from(new TextEncoder().encode(name), (b) => b.toString(16).padStart(2, "0"));
  return call(address, `event?name=${hex.join("")}`, payload);
}
