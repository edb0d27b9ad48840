// The list of instances: its search, its rows and its pages.

import * as api from "./api.js";
import { byId, element, pills, redraw } from "./dom.js";
import * as format from "./format.js";
import { isCluster } from "./overview.js";
import { addressOf, stateOfInstance } from "./records.js";
import { repairButton } from "./repairs.js";
import { FIRST_PAGE, link, markCurrent, NO_FILTER, view, viewWith } from "./view.js";

const PAGE_SIZE = 50;
const TROUBLE = ["held", "failed"];
// How many of each of those states stand before the first page of all instances.
const TROUBLED_ROWS = 10;
// A cursor is "class/id", and neither part is empty or holds a slash.
const BETWEEN_CURSORS = "//";
const TYPING = "typing";
const TYPING_PAUSE_MS = 500;

const searchBox = byId("find").elements.search;
let shownQuery;
let typing;

function listQuery() {
  const { open, trail, search, after, ...filters } = view();
  return { ...(search ? searchQuery(search) : filters), ...(after && { after }), limit: PAGE_SIZE };
}

// The page, and as `first` the start of the list of each troubled state, which may lie on later pages.
export async function readList(signal) {
  const query = listQuery();
  const page = await api.instances(query, signal);
  const states = !page.next || query.state || query.after || query.search ? [] : TROUBLE;
  const troubled = async (state) => ({ state, ...(await api.instances({ ...query, state, limit: TROUBLED_ROWS }, signal)) });
  return { ...page, first: await Promise.all(states.map(troubled)) };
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
  const search = () => dispatchEvent(new HashChangeEvent("hashchange"));
  clearTimeout(typing);
  // A search of a cluster is many calls, so it waits for a pause.
  if (isCluster) typing = setTimeout(search, TYPING_PAUSE_MS);
  else search();
});

export function showList({ instances, next, first }) {
  const { search, ...filters } = listQuery();
  const isFiltered = search || filters.class || filters.state || filters.after;
  const nothing = search ? `No ${isCluster ? "listed " : ""}id contains ${format.quoted(search)}.` : "No instances here.";
  const atTheTop = new Set(first.flatMap((page) => page.instances).map(addressOf));
  const rank = (instance) => [...TROUBLE, stateOfInstance(instance)].indexOf(stateOfInstance(instance));
  const rest = instances.filter((instance) => !atTheTop.has(addressOf(instance))).sort((a, b) => rank(a) - rank(b));
  const scope = isCluster
    ? "A cluster lists only what is held or has failed. For any other instance, type its whole id and press Enter."
    : search && !filters.class && "In every class and state";
  draw(
    scope && element("p.scope", scope),
    instances.length > 0 && repairsOfAll(filters),
    first.map(({ state, ...page }) => [page.instances.map(row), page.next && link("a.scope", { state }, `All that are ${state}`)]),
    rest.map(row),
    instances.length === 0 && element("p.empty", nothing, isFiltered && wayBack()),
    pages(next),
  );
}

function repairsOfAll({ state, class: className }) {
  const filter = { state, ...(className && { class: className }) };
  const kinds = ["resume", state === "failed" && !isCluster && "fork", "delete"].filter(Boolean);
  return TROUBLE.includes(state) && element("div.row.repairs", kinds.map((kind) => repairButton(kind, { filter })));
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
  const reason = instance.held ?? instance.error;
  const node = link(
    "a.instance",
    { open: address },
    element("bdi.id", format.name(instance.id)),
    pills(instance).filter(Boolean).at(-1),
    element("small", `${instance.class} · ${activity(instance)}`),
    reason && element("small.error", format.name(reason)),
    instance.progress && element("small", `progress: ${format.name(instance.progress)}`),
  );
  return markCurrent(node, view().open === address);
}

function activity({ state, waiting_for, waiting_for_children, undoing, held, positions }) {
  if (undoing || held != null) return state;
  if (state !== "waiting" || waiting_for == null) {
    return waiting_for_children ? "waits for a child" : format.count(positions, "position");
  }
  return `waits for ${waiting_for.split("\n").map(format.quoted).join(" or ")}`;
}
