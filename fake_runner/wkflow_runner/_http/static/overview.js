// The clock, and the classes and states with their counts.

import { byId, element, redraw, setText } from "./dom.js";
import * as format from "./format.js";
import { link, markCurrent, NO_FILTER, view } from "./view.js";

const STATES = ["held", "failed", "running", "waiting", "completed", "cancelled"];

// Every class that is served or has instances.
export let classNames = [];
// A cluster lists only the instances that are in trouble, and cannot fork.
export let isCluster = false;
let chosenClass;

const servedBox = byId("start").elements.served;
const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);

export function showRunner({ clock, now, classes, counts, gateway, not_listed = [], reload_error }) {
  isCluster = Boolean(gateway);
  byId("reload-error").hidden = !reload_error;
  setText(byId("reload-error").querySelector("samp"), format.text(reload_error ?? ""));
  setText(byId("clock-kind"), gateway ?? `${clock} clock`);
  setText(byId("now"), format.time(now));
  byId("advance").hidden = clock === "real";
  redraw(servedBox, classes.map((name) => element("option", name)));
  followChosenClass();

  const byClass = new Map(Object.entries(counts));
  classNames = [...new Set([...classes, ...byClass.keys()])].sort();
  redraw(
    byId("classes"),
    filters(isCluster ? "In trouble" : "All instances", [...byClass.values()]),
    classNames.map((name) => {
      const label = [name, !classes.includes(name) && element("small", "not served")];
      if (not_listed.includes(name)) label.push(element("small", "cannot be listed"));
      // Only the chosen class lists its states, so that many classes still fit.
      return filters(label, [byClass.get(name) ?? {}], name, view().class === name);
    }),
  );
}

// The form follows the sidebar when that changes, and otherwise keeps what the user has picked.
export function followChosenClass() {
  const name = view().class;
  if (name === chosenClass || servedBox.length === 0) return;
  chosenClass = name;
  if ([...servedBox.options].some((option) => option.value === name)) servedBox.value = name;
}

function filters(label, countsOfClasses, className, listsStates = true) {
  const inState = (state) => sum(countsOfClasses.map((counts) => counts[state] ?? 0));
  const isChosen = (state) => view().class === className && view().state === state;
  const states = listsStates ? STATES.filter((state) => inState(state) || isChosen(state)) : [];
  // A runner counts a held instance under its own state too.
  const total = sum(STATES.map(inState)) - (isCluster ? 0 : inState("held"));
  return element(
    "div.filters",
    filter("a.group", label, total, className),
    states.map((state) => filter(`a.state.${state}`, state, inState(state), className, state)),
  );
}

function filter(selector, label, n, className, state) {
  const parts = [element("span.label", label), element("span.count", format.number(n))];
  const node = link(selector, { ...NO_FILTER, class: className, state }, parts);
  return markCurrent(node, !view().search && view().class === className && view().state === state);
}
