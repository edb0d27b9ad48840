// Building the page. A string only ever becomes a text node, never markup.

export const byId = (id) => document.getElementById(id);

// `selector` is a tag with classes, such as "span.pill.waiting". Absent children are left out.
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export function button(label, action) {
  const node = element("button", label);
  node.addEventListener("click", action);
  return node;
}

export const pill = (state) => element(`span.pill.${state}`, state);

const shown = new WeakMap();

// Redraw only when `key` has changed, so that a refresh keeps the selection, focus and scroll.
export function redraw(parent, key, draw) {
  if (shown.get(parent) === key) return;
  shown.set(parent, key);
  const focused = parent.contains(document.activeElement) && document.activeElement.href;
  parent.replaceChildren(...draw().filter(Boolean));
  if (focused) Array.from(parent.querySelectorAll("a")).find((a) => a.href === focused)?.focus();
}

// What the page shows is kept in the URL's fragment, so links, reloads and Back all work.
export const view = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function viewWith(changes) {
  const entries = Object.entries({ ...view(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(entries)}`;
}

export function link(selector, changes, isCurrent, ...children) {
  const node = element(selector, ...children);
  node.href = viewWith(changes);
  if (isCurrent) node.setAttribute("aria-current", "true");
  return node;
}
