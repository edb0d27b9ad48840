// What an action came to. Good news fades; anything else stays until it is dismissed.

import { button, byId, element } from "./dom.js";

const FADE_MS = 5000;
const MAX_NOTICES = 4;

function show(selector, text) {
  const notices = byId("notices");
  const notice = element(selector, element("span", text));
  [...notices.children].find((earlier) => earlier.firstChild.textContent === text)?.remove();
  notices.append(notice);
  if (notices.children.length > MAX_NOTICES) notices.firstChild.remove();
  return notice;
}

export function tell(text) {
  const notice = show("p", text);
  setTimeout(() => notice.remove(), FADE_MS);
}

// `tone` is the class of a state, which gives the colour.
export function warn(text, tone = "waiting") {
  const notice = show(`p.${tone}`, text);
  notice.append(button("button.quiet", "Dismiss", () => notice.remove()));
}
