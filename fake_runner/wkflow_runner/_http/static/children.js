// An instance's children: what became of each, and their tally.

import { element, pill } from "./dom.js";
import * as format from "./format.js";
import { addressOf, bodyOfOutcome, stateOfInstance } from "./records.js";
import { moreButton, shownCount } from "./values.js";
import { instanceLink } from "./view.js";

const LISTED = 5;
const CAUSE_CHARACTERS = 200;
const OUTCOMES = ["completed", "failed", "cancelled"];
// Those that need a look come first.
const STATES = ["held", "failed", "unknown", "cancelled", "running", "waiting", "started", "completed"];

// Each child, by the name of the event that brings its outcome: its address and state, that event
// as `ending` once it has come, and the `cause` of its trouble. `looked` has what the runner found
// when it looked at the children whose outcome has not come.
export function childrenOf({ positions, events }, looked) {
  const children = new Map();
  const instances = new Map(looked.map((instance) => [addressOf(instance), instance]));
  for (const { child, state, error } of positions) {
    if (!child) continue;
    const address = addressOf(child);
    const instance = instances.get(address);
    const known = { address, state: "started" };
    if (state === "failed" || state === "fatal") Object.assign(known, { state: "failed", cause: error });
    else if (instance) Object.assign(known, { state: stateOfInstance(instance), cause: instance.held ?? instance.error });
    children.set(child.event, known);
  }
  for (const ending of events) {
    if (!children.has(ending.name)) continue;
    // An outcome is an event, so one that was sent by hand may hold any other text.
    const state = OUTCOMES.includes(ending.outcome) ? ending.outcome : "unknown";
    const cause = state !== "completed" && format.data(bodyOfOutcome(ending));
    Object.assign(children.get(ending.name), { ending, state, cause });
  }
  return children;
}

export function childList(children) {
  const sorted = STATES.map((state) => children.filter((child) => child.state === state));
  const tally = sorted.filter((some) => some.length).map((some) => `${format.number(some.length)} ${some[0].state}`);
  const listed = sorted.flat().slice(0, shownCount("children", LISTED));
  const hidden = children.length - listed.length;
  const row = ({ address, state, cause }) =>
    element(
      "p",
      instanceLink(address),
      pill(state),
      cause && element("span.error", format.text(format.shortened(cause, CAUSE_CHARACTERS))),
    );
  return element(
    "div.children",
    element("dt", `Children: ${tally.join(", ")}`),
    element("dd", listed.map(row), hidden > 0 && moreButton("children", `and ${format.number(hidden)} more`)),
  );
}
