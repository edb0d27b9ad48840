// The instance on screen: its summary, its form and its timeline.

import * as api from "./api.js";
import { childList, childrenOf } from "./children.js";
import { button, byId, download, element, pill, pills, redraw, setText } from "./dom.js";
import * as format from "./format.js";
import { isCluster } from "./overview.js";
import { addressOf, awaitedEvents, isFinished, isOver, readHistory } from "./records.js";
import { repairButton } from "./repairs.js";
import { timeline } from "./timeline.js";
import { countdown, foldAll, onUnfold, problem, showCountdowns, value } from "./values.js";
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

// The record's text and what it reads as, and what the runner knows of the instance's children and forks.
export async function readInstance(signal) {
  const { address } = shown;
  const text = address && (await api.historyText(address, signal));
  if (!text) return { text };
  const history = text === shown.text ? shown.history : readHistory(text);
  const mayHaveForks = isFinished(history) && !isCluster;
  const awaitsChildren = [...childrenOf(history, []).values()].some(({ ending }) => !ending);
  // The record is worth showing without them.
  const relatives = (mayHaveForks || awaitsChildren) && (await api.relatives(address, signal).catch(() => null));
  return { text, history, relatives: relatives || { children: [], forks: [] } };
}

export function showInstance(read) {
  const { address } = shown;
  if (!address) return;
  if (!read.text) return showAbsence();
  const isSame = read.text === shown.text && JSON.stringify(read.relatives) === JSON.stringify(shown.relatives);
  if (isSame && location.hash === drawnHash) return;
  const isNew = !shown.history;
  shown = { address, ...read };
  draw();
  if (isNew) byId("detail").scrollIntoView();
}

function showAbsence() {
  const { address, history } = shown;
  const name = format.name(address);
  const why = history?.expires_at == null ? "" : ` Its retention was to end at ${format.time(history.expires_at)}.`;
  shown = { address, absence: history ? `${name} has been deleted.${why}` : shown.absence };
  showMessage(shown.absence ?? `There is no instance ${name}.`);
}

// The runner gives a `status` if the instance answers, but its record cannot be read.
export function showInstanceError(reason, { status }) {
  const { address } = (shown = { address: shown.address });
  if (!status) return showMessage(`${format.name(address)} cannot be shown: ${reason}.`);
  const { state, positions, waiting_for, wake_at, output, error } = status;
  showSummary(
    element("div.title", heading(...address.split("/")), pill(state)),
    element(
      "dl",
      fact("Positions", format.number(positions)),
      waiting_for.length > 0 && fact("Waits for", waiting_for.map(format.quoted).join(" or ")),
      !format.isNever(wake_at) && fact("Wakes", format.time(wake_at)),
    ),
    element("p.banner.waiting", `Only the status can be shown: ${reason}.`),
    output && value("output", "output", output),
    error && problem("error", "error", { error }),
  );
}

function showMessage(message) {
  showSummary(element("p.empty", message));
}

function showSummary(...parts) {
  redraw(byId("summary"), parts);
  redraw(byId("timeline"));
  showTitle();
  showForm();
}

function draw() {
  if (!shown.history) return;
  const children = childrenOf(shown.history, shown.relatives.children);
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
  // An instance that has begun to fail is already cleaning up, as a cancel would have it do.
  byId("cancel").hidden = Boolean(history.cause || history.undoing);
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
  const reason = "a component answers no call while a step runs";
  return `${what} is waiting for the step ${format.quoted(step.name)} to end: ${reason}.`;
}

const fact = (label, ...value) => element("div", element("dt", label), element("dd", ...value));

const heading = (className, id) => element("h2", element("span", `${className} / `), element("bdi", format.text(id)));

function summary(history, children, shortcuts) {
  const { parent, restarts, forked_from, forked_at, retry_at, expires_at, held, progress } = history;
  const { forks } = shown.relatives;
  const save = () => download(`${shown.history.class}-${shown.history.id}.json`, shown.text);
  const sibling = (id) => instanceLink(addressOf({ ...history, id }));
  const nextTry = retry_at != null && element("p", "The next try is at ", countdown(retry_at), ".");
  return [
    element(
      "div.title",
      heading(history.class, history.id),
      pills(history),
      element("div.row", repairs(history), button("button", "Export history", save)),
    ),
    element(
      "dl",
      fact("Started", format.time(history.created_at)),
      fact("Last change", format.time(history.updated_at)),
      !format.isNever(expires_at) && fact("Retention deletes it", countdown(expires_at)),
      history.run_id && fact("Run", element("code", format.name(history.run_id))),
      restarts > 0 && fact("Restarts", format.number(restarts)),
      parent && fact("Parent", instanceLink(parent)),
      forked_from && fact("Forked from", sibling(forked_from), ` at position ${forked_at}`),
      forks.length > 0 && element("div.forks", element("dt", "Forked as"), element("dd", forks.map(sibling))),
      children.length > 0 && childList(children),
      shortcuts.length > 0 && element("div.shortcuts", element("dt", "Trouble at"), element("dd", shortcuts)),
    ),
    progress && element("div.banner.running", value("progress", "progress", progress)),
    held != null
      ? element("div.banner.held", problem("held", "held", { error: held }), nextTry)
      : nextTry && element("div.banner.retrying", nextTry),
  ];
}

function repairs(history) {
  const isHeld = history.held != null;
  const offered = {
    resume: isHeld || history.state === "failed",
    fork: isOver(history) && !isCluster,
    delete: isHeld || isOver(history),
  };
  return Object.keys(offered).map((kind) => offered[kind] && repairButton(kind, { address: addressOf(history) }));
}
