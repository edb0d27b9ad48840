// The clock, the classes with their counts, and the list of instances.

import { byId, element, link, pill, redraw, view } from "./dom.js";
import * as format from "./format.js";

const STATES = ["running", "waiting", "completed", "failed", "cancelled"];

const total = (counts) => Object.values(counts).reduce((sum, n) => sum + n, 0);

export function showRunner({ clock, now, classes, counts }) {
  byId("clock-kind").textContent = `${clock} clock`;
  byId("now").textContent = format.time(now);
  byId("advance").hidden = clock !== "manual";

  redraw(byId("start").elements.served, JSON.stringify(classes), () =>
    classes.map((name) => element("option", name)),
  );
  redraw(byId("classes"), JSON.stringify([classes, counts, location.hash]), () => {
    const byClass = new Map(Object.entries(counts));
    const names = [...new Set([...classes, ...byClass.keys()])].sort();
    const all = total(Object.values(counts).map(total));
    return [
      filter("a.group", "All instances", all),
      ...names.flatMap((name) => classFilters(name, byClass.get(name) ?? {}, classes.includes(name))),
    ];
  });
}

function classFilters(name, counts, isServed) {
  const label = [name, !isServed && element("small", "not served")];
  return [
    filter("a.group", label, total(counts), name),
    ...STATES.filter((state) => counts[state]).map((state) =>
      filter(`a.state.${state}`, state, counts[state], name, state),
    ),
  ];
}

function filter(selector, label, n, className, state) {
  const isCurrent = view().class === className && view().state === state;
  const changes = { class: className, state, after: null };
  const parts = [element("span.label", label), element("span.count", n.toLocaleString("en"))];
  return link(selector, changes, isCurrent, parts);
}

export function showInstances({ instances, next }) {
  redraw(byId("instances"), JSON.stringify([instances, next, location.hash]), () => [
    ...instances.map(row),
    instances.length === 0 && element("p.empty", "No instances here."),
    element(
      "p.pages",
      view().after && link("a", { after: null }, false, "First page"),
      next && link("a", { after: next }, false, "Next page"),
    ),
  ]);
}

function row(instance) {
  const address = `${instance.class}/${instance.id}`;
  const doing =
    instance.state === "waiting" && instance.waiting_for !== null
      ? `waits for “${format.text(instance.waiting_for)}”`
      : format.count(instance.positions, "position");
  return link(
    "a.instance",
    { open: address },
    view().open === address,
    element("bdi.id", format.text(instance.id)),
    pill(instance.state),
    element("small", `${instance.class} · ${doing}`),
  );
}
