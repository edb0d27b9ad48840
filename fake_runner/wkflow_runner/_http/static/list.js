// The list of instances: its search, its rows and its pages.

import { byId, element, pills, redraw } from "./dom.js";
import * as format from "./format.js";
import { addressOf } from "./records.js";
import { FIRST_PAGE, link, markCurrent, NO_FILTER, view, viewWith } from "./view.js";

const PAGE_SIZE = 50;
// A cursor is "class/id", and neither part is empty or holds a slash.
const BETWEEN_CURSORS = "//";
const TYPING = "typing";

const searchBox = byId("find").elements.search;
let shownQuery;

export function listQuery() {
  const { open, trail, search, after, ...filters } = view();
  return { ...(search ? searchQuery(search) : filters), ...(after && { after }), limit: PAGE_SIZE };
}

// A search passes over the chosen class and state. "class/part" keeps it to one class.
// The space around either part is dropped, since pasted text often has some.
export function searchQuery(typed) {
  const [className, search] = typed.match(/^(?:([^/]*)\/)?(.*)$/s).slice(1).map((part) => part?.trim());
  return { ...(className && { class: className }), ...(search && { search }) };
}

export function showSearch() {
  const search = view().search ?? "";
  if (searchBox.value !== search) searchBox.value = search;
}

// The URL changes at once, so that a late "hashchange" cannot undo what was typed since.
// All of one search is one step in the browser's history, so Back leads to the view before it.
searchBox.addEventListener("input", () => {
  const url = viewWith({ search: searchBox.value, ...FIRST_PAGE });
  history[history.state === TYPING ? "replaceState" : "pushState"](TYPING, "", url);
  dispatchEvent(new HashChangeEvent("hashchange"));
});

export function showList({ instances, next }) {
  const { search, ...filters } = listQuery();
  const isFiltered = search || filters.class || filters.state || filters.after;
  const nothing = search ? `No id contains ${format.quoted(search)}.` : "No instances here.";
  draw(
    search && !filters.class && element("p.scope", "In every class and state"),
    instances.map(row),
    instances.length === 0 && element("p.empty", nothing, isFiltered && wayBack()),
    pages(next),
  );
}

export const showListError = (message) =>
  draw(element("p.empty", `This list cannot be shown: ${message}.`, wayBack()));

const wayBack = () => link("a", NO_FILTER, "Show all instances");

function draw(...children) {
  redraw(byId("instances"), children);
  const query = JSON.stringify(listQuery());
  if (query === shownQuery) return;
  shownQuery = query;
  byId("list").scrollTop = 0;
}

// In a narrow window the list and the instance lie one above the other, and the page scrolls.
byId("instances").addEventListener("click", ({ target }) => {
  if (target.closest("a.instance")) byId("detail").scrollIntoView();
  else if (target.closest("a")) byId("list").scrollIntoView({ block: "nearest" });
});

function pages(next) {
  const { after, trail } = view();
  const cursors = [...(trail?.split(BETWEEN_CURSORS) ?? []), after].filter(Boolean);
  const pageAfter = (all) => ({ after: all.at(-1), trail: all.slice(0, -1).join(BETWEEN_CURSORS) });
  return element(
    "p.pages",
    trail && link("a", FIRST_PAGE, "First page"),
    after && link("a", pageAfter(cursors.slice(0, -1)), "Previous page"),
    next && link("a", pageAfter([...cursors, next]), "Next page"),
  );
}

function row(instance) {
  const address = addressOf(instance);
  const node = link(
    "a.instance",
    { open: address },
    element("bdi.id", format.name(instance.id)),
    pills(instance).filter(Boolean).at(-1),
    element("small", `${instance.class} · ${activity(instance)}`),
  );
  return markCurrent(node, view().open === address);
}

function activity({ state, waiting_for, waiting_for_children, undoing, positions }) {
  if (undoing) return state;
  if (state !== "waiting" || waiting_for == null) {
    return waiting_for_children ? "waits for a child" : format.count(positions, "position");
  }
  return `waits for ${waiting_for.split("\n").map(format.quoted).join(" or ")}`;
}
