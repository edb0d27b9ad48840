// Reading what the runner sends: histories, and the status that answers a call.

const JSON_VALUE = '{"json":';

export const addressOf = (instance) => `${instance.class}/${instance.id}`;
export const isFinished = ({ state }) => state !== "running" && state !== "waiting";
export const isOver = (instance) => isFinished(instance) && !instance.undoing;
// Operators think of "held" as a state, though the protocol does not.
export const stateOfInstance = ({ state, held }) => (held == null ? state : "held");
export const isPending = (position) => !isFinished(position);
export const isChildOutcome = (eventName) => eventName.startsWith("wkflow-child:");

// Each {"json": value} holds the value's own text. Parsing it would round integers past 2^53,
// turn 10.0 into 10, and move keys that look like numbers to the front.
export function readHistory(text) {
  const parts = [];
  let end = 0;
  for (let start; (start = text.indexOf(JSON_VALUE, end)) >= 0; ) {
    start += JSON_VALUE.length;
    parts.push(text.slice(end, start));
    end = closingBrace(text, start);
    parts.push(JSON.stringify(text.slice(start, end).trim()));
  }
  return JSON.parse(parts.join("") + text.slice(end));
}

// Where the object that is open at `start` ends.
function closingBrace(text, start) {
  let depth = 1;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    if (text[at] === "\\") at++;
    else if (text[at] === '"') inString = !inString;
    else if (!inString && text[at] === "{") depth++;
    else if (!inString && text[at] === "}" && --depth === 0) return at;
  }
  return text.length;
}

// A status frame begins with the length of its state, and then that state.
export const stateInFrame = (buffer) =>
  new TextDecoder().decode(new Uint8Array(buffer, 4, new DataView(buffer).getUint32(0)));

// The payload is the child's state, a line break, and its output or error.
export function bodyOfOutcome({ payload, outcome }) {
  const start = outcome.length + 1;
  return "text" in payload ? { text: payload.text.slice(start) } : { base64: btoa(atob(payload.base64).slice(start)) };
}

// The names of the events that would end the instance's present wait.
export function awaitedEvents({ positions }) {
  const wait = positions.at(-1);
  if (wait?.state !== "waiting") return [];
  if (wait.kind === "event") return [wait.name];
  return wait.kind === "any" ? eventNames(wait) : [];
}

export const eventNames = (waitAny) =>
  waitAny.name.split("\n").filter((name) => name && !isChildOutcome(name));
