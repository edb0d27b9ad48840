// Keeps the page up to date. Its three parts are read apart, so none waits for another.

import { wireActions } from "./actions.js";
import * as api from "./api.js";
import { byId, setText } from "./dom.js";
import * as format from "./format.js";
import { openInstance, showInstance, showInstanceError } from "./instance.js";
import { listQuery, showList, showListError, showSearch } from "./list.js";
import { followChosenClass, showRunner } from "./overview.js";
import { poll } from "./poll.js";
import { showCountdowns } from "./values.js";
import { view } from "./view.js";

const PATIENCE_MS = 3000;

let silence;

const refreshOverview = poll(
  (signal) => {
    silence ??= setTimeout(() => showLink("down", "the runner is not answering"), PATIENCE_MS);
    return api.overview(signal);
  },
  (overview) => {
    heard("live", "live");
    lock(false);
    showRunner(overview);
    showCountdowns(overview.now);
  },
  (error) => {
    if (error.status === 401) lock(true);
    else heard("down", error instanceof api.Refused ? reasonOf(error) : "the runner is not answering");
  },
);

const refreshList = poll(
  (signal) => api.instances(listQuery(), signal),
  showList,
  ifRefused(showListError),
);

const refreshInstance = poll(
  async (signal) => view().open && api.historyText(view().open, signal),
  showInstance,
  ifRefused(showInstanceError),
);

// The header already reports a runner that is away or locked.
function ifRefused(show) {
  return (error) => error instanceof api.Refused && error.status !== 401 && show(reasonOf(error));
}

// An answer with none of the control API's fields may be a proxy's.
const reasonOf = ({ fields, status, message }) =>
  format.name(fields ? message : `the runner, or a proxy before it, answered ${status}: ${message}`);

function refresh() {
  openInstance(view().open);
  return Promise.all([refreshOverview(), refreshList(), refreshInstance()]);
}

function lock(locked) {
  const wasLocked = !byId("unlock").hidden;
  document.querySelector("main").hidden = locked;
  byId("unlock").hidden = !locked;
  byId("wrong-token").hidden = !api.hasToken();
  if (!locked) return;
  byId("advance").hidden = true;
  heard("down", "locked");
  if (!wasLocked) byId("unlock").elements.token.focus();
}

function heard(state, text) {
  clearTimeout(silence);
  silence = null;
  showLink(state, text);
}

function showLink(state, text) {
  byId("link").className = state;
  setText(byId("link"), text);
}

function navigate() {
  showSearch();
  followChosenClass();
  refresh();
}

wireActions(refresh);
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
navigate();
