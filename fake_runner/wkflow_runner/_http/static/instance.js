// The instance on screen: its summary, its form and its timeline.

import { childList, childrenOf } from "./children.js";
import { button, byId, download, element, pills, redraw, setText } from "./dom.js";
import * as format from "./format.js";
import { addressOf, awaitedEvents, isFinished, readHistory } from "./records.js";
import { timeline } from "./timeline.js";
import { countdown, foldAll, onUnfold, showCountdowns } from "./values.js";
import { instanceLink } from "./view.js";

// What is on screen, which is what the form acts on. `history` is absent until it has loaded.
export let shown = {};
// By address, what the form has asked of an instance and is waiting for, such as "The cancel".
export const underWay = new Map();

const form = byId("act");
let suggestedName = "";
let drawnHash;

// The last instance goes at once: until the next has loaded, there is nothing to act on.
export function openInstance(address) {
  if ("address" in shown && address === shown.address) return;
  shown = { address };
  foldAll();
  form.reset();
  showMessage(address ? `Loading ${format.name(address)}…` : "Pick an instance to see its timeline.");
  byId("detail").scrollTop = 0;
}

export function showInstance(text) {
  const { address } = shown;
  if (!address || (text === shown.text && location.hash === drawnHash)) return;
  if (text === null) return showAbsence(`There is no instance ${format.name(address)}.`);
  const isNew = !shown.history;
  shown = { address, text, history: readHistory(text) };
  draw();
  if (isNew) byId("detail").scrollIntoView();
}

export const showInstanceError = (reason) => showAbsence(`${format.name(shown.address)} cannot be shown: ${reason}.`);

function showAbsence(message) {
  shown = { address: shown.address };
  showMessage(message);
}

function showMessage(message) {
  redraw(byId("summary"), element("p.empty", message));
  redraw(byId("timeline"));
  showTitle();
  showForm();
}

function draw() {
  const children = childrenOf(shown.history);
  drawnHash = location.hash;
  const { rows, shortcuts } = timeline(shown.history, children);
  redraw(byId("summary"), summary(shown.history, [...children.values()], shortcuts));
  redraw(byId("timeline"), rows);
  showCountdowns();
  showTitle();
  showForm();
}
onUnfold(draw);

function showTitle() {
  const parts = [shown.address && format.name(shown.address), shown.history?.state, "wkflow inspector"];
  document.title = parts.filter(Boolean).join(" · ");
}

export function showForm() {
  const { address, history } = shown;
  form.hidden = !history || isFinished(history);
  const waiting = underWay.get(address);
  form.ariaBusy = form.querySelector("fieldset").disabled = Boolean(waiting);
  if (form.hidden) return;
  setText(byId("under-way"), waiting ? explainWait(waiting, history) : "");

  // A default shows only until the user types over it, and stays put under a half-typed payload.
  const { event, payload } = form.elements;
  const names = awaitedEvents(history);
  if (!payload.value || !event.value) {
    event.defaultValue = suggestedName = names.length === 1 ? names[0] : "";
  }
  const choose = (name) => () => {
    event.value = name;
    payload.focus();
  };
  const choices = names.map((name) => button("button.chip", format.text(name), choose(name)));
  redraw(byId("awaited"), names.length > 1 && [element("small", "It waits for"), choices]);
}

// A text field drops line breaks, which the suggested name may have.
export function eventName() {
  const typed = form.elements.event.value;
  return typed === suggestedName.replace(/[\r\n]/g, "") ? suggestedName : typed;
}

function explainWait(what, { positions }) {
  const step = positions.findLast(({ state }) => state === "running");
  if (!step) return `${what} is on its way.`;
  const reason = "an instance answers no call while a step runs";
  return `${what} is waiting for the step ${format.quoted(step.name)} to end: ${reason}.`;
}

const fact = (label, ...value) => element("div", element("dt", label), element("dd", ...value));

function summary(history, children, shortcuts) {
  const { parent, restarts, forked_from, forked_at, retry_at } = history;
  const save = () => download(`${shown.history.class}-${shown.history.id}.json`, shown.text);
  return [
    element(
      "div.title",
      element("h2", element("span", `${history.class} / `), element("bdi", format.text(history.id))),
      pills(history),
      button("button", "Export history", save),
    ),
    element(
      "dl",
      fact("Started", format.time(history.created_at)),
      fact("Last change", format.time(history.updated_at)),
      history.run_id && fact("Run", element("code", format.name(history.run_id))),
      restarts > 0 && fact("Restarts", format.number(restarts)),
      parent && fact("Parent", instanceLink(parent)),
      forked_from &&
        fact("Forked from", instanceLink(addressOf({ ...history, id: forked_from })), ` at position ${forked_at}`),
      children.length > 0 && childList(children),
      shortcuts.length > 0 && element("div.shortcuts", element("dt", "Trouble at"), element("dd", shortcuts)),
    ),
    retry_at != null && element("p.banner.retrying", "The next try is at ", countdown(retry_at), "."),
  ];
}
