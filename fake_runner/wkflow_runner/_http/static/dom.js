// Building the page. A string only ever becomes a text node, never markup.

export const byId = (id) => document.getElementById(id);

// `selector` is a tag with classes, such as "span.pill.waiting". Absent children are left out.
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function button(selector, label, action) {
  const node = element(selector, label);
  node.type = "button";
  node.addEventListener("click", action);
  return node;
}

export const pill = (state) => element(`span.pill.${state}`, state);

// An instance's state, and what else it is busy with.
export const pills = (instance) => [
  pill(instance.state),
  instance.retry_at != null && instance.held == null && pill("retrying"),
  instance.undoing && pill("undoing"),
  instance.held != null && pill("held"),
];

// Children that look the same are left alone, so a refresh keeps the selection and the focus.
// A listener on one of them must therefore not hold on to data that may change unseen.
export function redraw(parent, ...children) {
  const wanted = children.flat(Infinity).filter(Boolean);
  const present = [...parent.children];
  const focused = parent.contains(document.activeElement) && identity(document.activeElement);
  wanted.forEach((node, index) => {
    if (!present[index]) parent.append(node);
    else if (!present[index].isEqualNode(node)) present[index].replaceWith(node);
  });
  for (const node of present.slice(wanted.length)) node.remove();
  if (focused && !parent.contains(document.activeElement)) {
    const controls = [...parent.querySelectorAll("a, button")];
    controls.find((node) => identity(node) === focused)?.focus({ preventScroll: true });
  }
}

const identity = (control) => control.dataset.key ?? control.href;

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function download(name, content) {
  const anchor = element("a");
  anchor.href = URL.createObjectURL(new Blob([content]));
  anchor.download = name;
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}
