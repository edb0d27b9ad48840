// What the page shows is kept in the URL's fragment, so links, reloads and Back all work.

import { element } from "./dom.js";
import * as format from "./format.js";

// `open` is the instance on screen. `after` is the list's cursor, and `trail` the earlier ones.
const KEYS = ["class", "state", "search", "after", "trail", "open"];

export const FIRST_PAGE = { after: null, trail: null };
export const NO_FILTER = { class: null, state: null, search: null, ...FIRST_PAGE };

export function view() {
  const given = [...new URLSearchParams(location.hash.slice(1))];
  return Object.fromEntries(given.filter(([key, value]) => value && KEYS.includes(key)));
}

export function viewWith(changes) {
  const entries = Object.entries({ ...view(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(entries)}`;
}

export function link(selector, changes, ...children) {
  const node = element(selector, ...children);
  node.href = viewWith(changes);
  return node;
}

export const instanceLink = (address) =>
  link("a", { open: address }, element("bdi", format.name(address)));

export function markCurrent(node, isCurrent) {
  if (isCurrent) node.setAttribute("aria-current", "true");
  return node;
}
