// The pieces of a timeline: values, errors and countdowns, and what the user has unfolded.

import { button, download, element, setText } from "./dom.js";
import * as format from "./format.js";

const FOLDED_CHARACTERS = 600;
// Laying out more than this would freeze the page, so such a value is saved as a file.
const UNFOLDED_CHARACTERS = 200_000;
const MORE_ROWS = 200;

// By key, how often the user has asked for more of something. It outlasts each redraw.
const unfolded = new Map();
// By key, the values that can be saved. A button may outlast a redraw, so it cannot hold its own.
const savable = new Map();
let draw;
let now;

export const onUnfold = (listener) => (draw = listener);
export const isUnfolded = (key) => unfolded.has(key);
export const shownCount = (key, atFirst) => atFirst + MORE_ROWS * (unfolded.get(key) ?? 0);

export function foldAll() {
  unfolded.clear();
  savable.clear();
}

function unfoldButton(key, label, change) {
  const node = button("button.quiet", label, () => {
    change();
    draw();
  });
  node.dataset.key = key;
  return node;
}

export const moreButton = (key, label) =>
  unfoldButton(key, label, () => unfolded.set(key, (unfolded.get(key) ?? 0) + 1));

export function toggle(key, show, hide) {
  const flip = () => unfolded.delete(key) || unfolded.set(key, 0);
  const node = unfoldButton(key, isUnfolded(key) ? hide : show, flip);
  node.ariaExpanded = isUnfolded(key);
  return node;
}

// The end of a list that may be very long, after a button for the rest.
export function lastOf(key, items, atFirst, drawItem, wrapper = "div") {
  const hidden = Math.max(0, items.length - shownCount(key, atFirst));
  const label = `Show earlier (${format.number(hidden)} more)`;
  return [hidden > 0 && element(`${wrapper}.more`, moreButton(key, label)), items.slice(hidden).map(drawItem)];
}

function foldable(key, content) {
  const text = format.data(content);
  const isLong = text.length > FOLDED_CHARACTERS;
  const isHuge = text.length > UNFOLDED_CHARACTERS;
  const all = `all ${format.count(text.length, "character")}`;
  return [
    element("pre", format.text(isUnfolded(key) && !isHuge ? text : format.shortened(text, FOLDED_CHARACTERS))),
    isLong && !isHuge && toggle(key, `Show ${all}`, "Show less"),
    "base64" in content
      ? saveButton(key, format.count(atob(content.base64).length, "byte"), content)
      : isHuge && saveButton(key, all, content),
  ];
}

function saveButton(key, what, content) {
  savable.set(key, content);
  const node = button("button.quiet", `Save ${what}`, () => {
    const { base64, json, text } = savable.get(key);
    if (base64) download("value.bin", Uint8Array.from(atob(base64), (c) => c.charCodeAt(0)));
    else download(json ? "value.json" : "value.txt", json ?? text);
  });
  node.dataset.key = `save ${key}`;
  return node;
}

// `key` tells this value from every other one of the instance.
export const value = (key, label, content) =>
  element("div.value", element("span", label), content.text === "" ? element("i", "empty") : foldable(key, content));

// An exception, with as much as was recorded of it.
export function problem(key, label, { error, error_type, place, traceback }) {
  const isTyped = error_type && (error === error_type || error?.startsWith(`${error_type}: `));
  const text = [!isTyped && error_type, error].filter(Boolean).join(": ");
  const tracebackKey = `${key} traceback`;
  return element(
    "div.value.error",
    element("span", label),
    text && foldable(key, { text }),
    place && element("code.place", format.name(place)),
    traceback && toggle(tracebackKey, "Traceback", "Hide traceback"),
    traceback && isUnfolded(tracebackKey) && element("pre.traceback", format.text(traceback)),
  );
}

// A time to come, and how long it is until then.
export function countdown(until) {
  const left = element("span.countdown", timeLeft(until));
  left.dataset.until = until;
  return [format.time(until), left];
}

const timeLeft = (until) => (until > now ? `, in ${format.duration(until - now)}` : "");

export function showCountdowns(clock = now) {
  now = clock;
  for (const node of document.querySelectorAll(".countdown")) {
    setText(node, timeLeft(Number(node.dataset.until)));
  }
}
