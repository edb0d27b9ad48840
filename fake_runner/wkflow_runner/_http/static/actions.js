// What the forms do. Each action happens once, and says what it came to.

import * as api from "./api.js";
import { byId } from "./dom.js";
import * as format from "./format.js";
import { eventName, showForm, shown, underWay } from "./instance.js";
import { searchQuery } from "./list.js";
import { tell, warn } from "./notices.js";
import { classNames } from "./overview.js";
import { addressOf, isFinished, readHistory } from "./records.js";
import { view, viewWith } from "./view.js";

const DOUBLE_PRESS_MS = 700;
// A browser opens six connections to a server, and the page needs some to stay up to date.
const MAX_WAITING_CALLS = 4;
const SAFE_TO_REPEAT = "It may have arrived. If you send it again as it is, it counts only once.";

let refresh;
// The last event that got no clear answer. Sent again as it is, it has the same key.
let unanswered;
let lastMove = Promise.resolve();

export function wireActions(refreshPage) {
  refresh = refreshPage;
  for (const form of document.querySelectorAll("main form, #unlock")) ignoreRepeats(form);
  byId("advance").addEventListener("keydown", (event) => event.repeat && isPress(event) && event.preventDefault());
  onForm("unlock", "submit", unlock);
  on("advance", "submit", advance);
  on("next", "click", () => moveClock(advanceToNext));
  onForm("start", "submit", start);
  onForm("find", "submit", openById);
  on("act", "submit", sendEvent);
  on("cancel", "click", cancel);
}

const isPress = ({ key, target }) => key === "Enter" || (key === " " && target.closest("button"));

// The second of a double click or press may come after the first has been answered.
function ignoreRepeats(form) {
  let lastPress = -Infinity;
  const onClick = (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  const onKey = (event) => {
    const submits = isPress(event);
    if (submits && (event.repeat || performance.now() - lastPress < DOUBLE_PRESS_MS)) event.preventDefault();
    lastPress = submits ? performance.now() : -Infinity;
  };
  form.addEventListener("click", onClick, { capture: true });
  form.addEventListener("keydown", onKey);
  form.addEventListener("input", () => (lastPress = -Infinity));
}

function on(id, type, action) {
  byId(id).addEventListener(type, (event) => {
    event.preventDefault();
    action(byId(id).closest("form"));
  });
}

// The form takes nothing more until its action has ended.
function onForm(id, type, action) {
  on(id, type, async (form) => {
    if (form.ariaBusy === "true") return tell("The last request from this form has not been answered yet.");
    form.ariaBusy = true;
    await action(form.elements).catch((error) => warn(explain("The request", error), "failed"));
    form.ariaBusy = false;
    refresh();
  });
}

// Only this instance's form is off meanwhile, so a slow instance holds up no other.
async function callInstance(address, what, action) {
  if (underWay.size >= MAX_WAITING_CALLS) {
    return warn(`${what} was not sent: ${underWay.size} other instances have yet to answer.`);
  }
  underWay.set(address, what);
  showForm();
  await action().catch((error) => warn(explain(`${what} for ${format.name(address)}`, error, SAFE_TO_REPEAT), "failed"));
  underWay.delete(address);
  showForm();
  refresh();
}

function explain(what, error, unsure = "It may have arrived: check the page before you try again.") {
  if (error.callError === "timeout") return `${what} timed out while the instance was busy with a step. ${unsure}`;
  if (error.callError === "failed") return `${what} failed: ${format.name(error.message)}. ${unsure}`;
  if (error instanceof api.Refused) return `${what} was refused: ${format.name(error.message)}.`;
  return `${what} got no answer. ${unsure}`;
}

async function lookUp(address) {
  const text = await api.historyText(address);
  return text && readHistory(text);
}

// An instance whose record cannot be read still has a status.
const exists = (address) => api.historyText(address).catch((error) => error.fields?.status ?? Promise.reject(error));

const open = (address) => (location.hash = viewWith({ open: address }));

async function unlock({ token }) {
  api.setToken(token.value.trim());
  token.value = "";
  await refresh();
}

// Each press counts, and the moves are made one after the other.
async function moveClock(move) {
  const form = byId("advance");
  form.ariaBusy = true;
  const mine = (lastMove = lastMove.then(move).then(tellOfRetention).catch((error) => warn(explain("The request", error), "failed")));
  await mine;
  form.ariaBusy = mine !== lastMove;
  refresh();
}

function tellOfRetention({ deleted }) {
  if (deleted > 0) warn(`Retention has deleted ${format.count(deleted, "finished instance")}.`);
}

function advance({ elements: { amount, unit } }) {
  const ms = Math.round(amount.value * unit.value);
  moveClock(() => api.advance(ms));
}

async function advanceToNext() {
  const answer = await api.advanceToNext();
  if (!answer.moved) tell("Nothing is waiting for the clock.");
  return answer;
}

// The protocol answers a repeated start or cancel as it does the first, so these two look first.
async function start({ served, instance, input }) {
  // With the space that pasted text often has, it would be a second instance beside the one meant.
  const address = `${served.value}/${instance.value.trim()}`;
  if (!api.isAddress(address)) throw new api.Refused("an id has no / and is not . or ..");
  const body = input.value;
  if (await exists(address)) {
    warn(`Nothing changed: ${format.name(address)} already exists, and keeps its first input.`);
  } else {
    await api.start(address, body);
    instance.value = "";
  }
  open(address);
}

function cancel() {
  const { address } = shown;
  const name = format.name(address);
  if (!confirm(`Cancel ${name}? This cannot be undone.`)) return;
  callInstance(address, "The cancel", async () => {
    const before = await lookUp(address);
    const hadEnded = before && isFinished(before);
    const state = hadEnded ? before.state : await cancelWhenFree(address);
    if (state === "cancelled" && !hadEnded) return tell(`${name} was cancelled.`);
    warn(`Nothing changed: ${name} had already ${state === "cancelled" ? "been cancelled" : state}.`);
  });
}

// A step may outlast the time that the runner gives a call.
async function cancelWhenFree(address) {
  for (;;) {
    try {
      return await api.cancel(address);
    } catch (error) {
      if (error.callError !== "timeout") throw error;
    }
  }
}

function sendEvent(form) {
  const { address } = shown;
  const name = eventName();
  const payload = form.elements.payload.value;
  if (!name.trim() && !confirm("This event has no name. Send it all the same?")) {
    return form.elements.event.focus();
  }
  const event = JSON.stringify([address, name, payload]);
  if (unanswered?.event !== event) unanswered = { event, key: api.newKey() };
  const { key } = unanswered;
  // With the focus gone, one more Enter cannot send the emptied form.
  document.activeElement.blur();
  callInstance(address, "The event", async () => {
    await api.sendEvent(address, name, payload, key);
    if (unanswered?.key === key) unanswered = null;
    if (shown.address === address) form.reset();
    tell(`${format.name(address)} got the event ${format.quoted(name)}.`);
  });
}

// Enter opens the instance with exactly that id, in whichever class, or else the only match.
async function openById({ search }) {
  const query = searchQuery(search.value);
  if (!query.search) return;
  const classes = new Set(query.class ? [query.class] : [view().class, ...classNames].filter(Boolean));
  for (const address of [...classes].map((name) => `${name}/${query.search}`)) {
    if (await exists(address)) return open(address);
  }
  const { instances } = await api.instances({ ...query, limit: 2 });
  if (instances.length === 1) open(addressOf(instances[0]));
  if (instances.length === 0) tell(`No instance has the id ${format.quoted(query.search)}.`);
}
