// Reading what the runner sends: a history, and the status frame of a call or of a child's outcome.

const JSON_VALUE = '{"json":';

export const addressOf = (instance) => `${instance.class}/${instance.id}`;
export const isFinished = ({ state }) => state !== "running" && state !== "waiting";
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

// The frame's fields are in the order of docs/protocol.md, S1 to S6.
export function readStatus(bytes) {
  const numbers = new DataView(bytes.buffer);
  let at = 0;
  const text = (skipped = 0) => {
    const start = at + skipped + 4;
    at = start + numbers.getUint32(start - 4);
    return new TextDecoder().decode(bytes.subarray(start, at));
  };
  return { state: text(), waitingFor: text(8), output: text(8), error: text() };
}

export const bytesOf = (value) =>
  "text" in value
    ? new TextEncoder().encode(value.text)
    : Uint8Array.from(atob(value.base64), (character) => character.charCodeAt(0));

// Each child, by the name of the event that brings its outcome: its address, and that event.
export function childrenOf({ positions, events }) {
  const children = new Map();
  for (const { child } of positions) {
    if (child) children.set(child.event, { address: addressOf(child) });
  }
  for (const event of events) {
    if (children.has(event.name)) children.get(event.name).ending = event;
  }
  return children;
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
