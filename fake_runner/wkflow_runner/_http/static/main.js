// Keeps the page up to date, and wires its forms to the runner.

import * as api from "./api.js";
import { byId, view, viewWith } from "./dom.js";
import { showInstances, showRunner } from "./overview.js";
import { showInstance } from "./timeline.js";

const REFRESH_MS = 1000;
const PAGE_SIZE = 50;
const NOTICE_MS = 5000;

let runner;
let latestRefresh = 0;
let refreshTimer;
let noticeTimer;

async function refresh() {
  clearTimeout(refreshTimer);
  const mine = ++latestRefresh;
  const began = performance.now();
  const { open, ...filters } = view();
  try {
    const [overview, page, history] = await Promise.all([
      api.overview(),
      api.instances({ ...filters, limit: PAGE_SIZE }),
      open ? api.historyText(open) : null,
    ]);
    if (mine !== latestRefresh) return;
    runner = overview;
    showRunner(overview);
    showInstances(page);
    showInstance(open, history, overview.now);
    showLink("live", "live");
    lock(false);
  } catch (error) {
    if (mine !== latestRefresh) return;
    if (error.status === 401) return lock(true);
    showLink("down", error instanceof api.Refused ? error.message : "the runner is not answering");
  }
  // A record that is slow to read is read less often, and a hidden tab reads nothing.
  const pause = Math.max(REFRESH_MS, 4 * (performance.now() - began));
  refreshTimer = setTimeout(() => document.hidden || refresh(), pause);
}

function lock(locked) {
  document.querySelector("main").hidden = locked;
  byId("unlock").hidden = !locked;
  byId("wrong-token").hidden = !api.hasToken();
  if (locked) {
    byId("advance").hidden = true;
    showLink("down", "locked");
    byId("unlock").elements.token.focus();
  }
}

function showLink(state, text) {
  byId("link").className = state;
  if (byId("link").textContent !== text) byId("link").textContent = text;
}

function notify(text, isError) {
  const notice = byId("notice");
  notice.textContent = text;
  notice.className = isError ? "failed" : "";
  notice.hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), NOTICE_MS);
}

// `action` may return a text to show. Its form is off meanwhile: a double click must not send twice.
function on(id, type, action) {
  byId(id).addEventListener(type, async (event) => {
    event.preventDefault();
    const form = byId(id).closest("form");
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    try {
      const done = await action(form.elements);
      if (done) notify(done, false);
    } catch (error) {
      const lost = "There was no answer. It may have arrived: check the timeline before you retry.";
      notify(error instanceof api.Refused ? error.message : lost, true);
    }
    await refresh();
    form.ariaBusy = "false";
  });
}

// The second click of a double click may come after the first has been answered.
byId("act").addEventListener("click", (event) => event.detail > 1 && event.preventDefault());

on("unlock", "submit", ({ token }) => {
  api.setToken(token.value.trim());
  token.value = "";
});

on("advance", "submit", async ({ amount, unit }) => {
  await api.advance(Math.round(amount.value * unit.value));
});

on("next", "click", async () => {
  const { moved } = await api.advanceToNext();
  return !moved && "Nothing is waiting for the clock.";
});

on("start", "submit", async ({ served, instance, input }) => {
  // A browser would resolve these as a path, and reach some other route.
  if (/\/|^\.\.?$/.test(instance.value)) throw new api.Refused(400, "An id has no / and is not . or ..");
  const address = `${served.value}/${instance.value}`;
  await api.start(address, input.value);
  instance.value = "";
  location.hash = viewWith({ open: address });
});

on("find", "submit", async ({ instance }) => {
  const classes = view().class ? [view().class] : Object.keys(runner.counts);
  const typed = instance.value;
  for (const address of typed.includes("/") ? [typed] : classes.map((c) => `${c}/${typed}`)) {
    if ((await api.historyText(address)) !== null) {
      location.hash = viewWith({ open: address });
      return;
    }
  }
  throw new api.Refused(404, "There is no instance with that id.");
});

on("act", "submit", async ({ event, payload }) => {
  await api.sendEvent(view().open, event.value, payload.value);
  byId("act").reset();
  return "The event was recorded.";
});

on("cancel", "click", async () => {
  const address = view().open;
  if (confirm(`Cancel ${address}? This cannot be undone.`)) await api.cancel(address);
});

addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
