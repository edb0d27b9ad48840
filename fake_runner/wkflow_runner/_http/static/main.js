// Keeps the page up to date. Its three parts are read apart, so none waits for another.

import { wireActions } from "./actions.js";
import * as api from "./api.js";
import { byId, setText } from "./dom.js";
import * as format from "./format.js";
import { openInstance, readInstance, showInstance, showInstanceError } from "./instance.js";
import { readList, showList, showListError, showSearch } from "./list.js";
import { followChosenClass, isCluster, showRunner } from "./overview.js";
import { poll, slowDown } from "./poll.js";
import { wireRepairs } from "./repairs.js";
import { showCountdowns } from "./values.js";
import { view, viewWith } from "./view.js";

const PATIENCE_MS = { runner: 3000, cluster: 30_000 };

let silence;

const refreshOverview = poll(
  (signal) => {
    const patienceMs = PATIENCE_MS[isCluster ? "cluster" : "runner"];
    silence ??= setTimeout(() => showLink("down", "the runner is not answering"), patienceMs);
    return api.overview(signal);
  },
  (overview) => {
    heard("live", "live");
    lock(false);
    showRunner(overview);
    if (overview.gateway) slowDown();
    showCountdowns(overview.now);
  },
  (error) => {
    if (isLockedOut(error)) lock(true);
    else heard("down", error instanceof api.Refused ? reasonOf(error) : "the runner is not answering");
  },
);

const refreshList = poll(readList, showList, ifRefused(showListError));
const refreshInstance = poll(readInstance, showInstance, ifRefused(showInstanceError));

// In production, a caller's token is known but is not enough.
const isLockedOut = ({ status, message }) => status === 401 || (status === 403 && message.includes("token that is in"));

// The header already reports a runner that is away or locked.
function ifRefused(show) {
  return (error) => error instanceof api.Refused && !isLockedOut(error) && show(reasonOf(error), error.fields);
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

// `wkflow-runner inspect` prints a link with a token, which must not stay in a URL that may be shared.
function takeTokenFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  api.setToken(token);
  history.replaceState(null, "", viewWith({}));
}

function navigate() {
  takeTokenFromLink();
  showSearch();
  followChosenClass();
  refresh();
}

wireActions(refresh);
wireRepairs(refresh);
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
navigate();
