// One instance: its summary, and its record from the input to the outcome.

import { button, byId, element, link, pill, redraw } from "./dom.js";
import * as format from "./format.js";

// A record may be very long, so only the end of each list is drawn until more is asked for.
const ROWS = 200;
let rows = ROWS;
let current = {};

const isFinished = ({ state }) => state !== "running" && state !== "waiting";

export function showInstance(address, text, now) {
  const previous = current;
  const history = text === previous.text ? previous.history : JSON.parse(text);
  current = { address, text, history, now };
  if (address !== previous.address) {
    rows = ROWS;
    byId("act").reset();
  }

  byId("act").hidden = !history || isFinished(history);
  // A default shows only until the user types over it.
  byId("act").elements.event.defaultValue = history?.waiting_for ?? "";
  redraw(byId("summary"), `${address} ${text}`, () =>
    history ? summary(history, text) : [element("p.empty", absence(address))],
  );
  redraw(byId("timeline"), `${rows} ${text}`, () => (history ? timeline(history) : []));
  for (const countdown of document.querySelectorAll(".countdown")) {
    const left = countdown.dataset.until - now;
    countdown.textContent = left > 0 ? `, in ${format.duration(left)}` : "";
  }
}

const absence = (address) =>
  address ? `There is no instance ${format.text(address)}.` : "Pick an instance to see its timeline.";

function summary(history, text) {
  const fact = (label, ...value) => element("div", element("dt", label), element("dd", ...value));
  const origin = history.forked_from;
  return [
    element(
      "div.title",
      element("h2", element("span", `${history.class} / `), element("bdi", format.text(history.id))),
      pill(history.state),
      button("Export history", () => download(`${history.class}-${history.id}.json`, text)),
    ),
    element(
      "dl",
      fact("Started", format.time(history.created_at)),
      fact("Last change", format.time(history.updated_at)),
      fact("Run", element("code", history.run_id)),
      origin &&
        fact(
          "Forked from",
          link("a", { open: `${history.class}/${origin}` }, false, format.text(origin)),
          ` at position ${history.forked_at}`,
        ),
    ),
  ];
}

function download(name, text) {
  const anchor = element("a");
  anchor.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  anchor.download = name;
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}

function timeline(history) {
  const since = (ms) =>
    history.forked_from && ms < history.created_at
      ? "before the fork"
      : `+${format.duration(ms - history.created_at)}`;
  const entry = (state, mark, at, heading, ...details) => {
    const when = element("time", since(at));
    when.title = format.time(at);
    const body = element("div.entry", element("div.heading", heading, when), ...details);
    return element(`li.${state}`, element("span.mark", mark), body);
  };
  const taken = new Map(history.events.map((event) => [event.taken_by, event]));
  const untaken = history.events.filter((event) => event.taken_by === null);

  const position = (p) =>
    entry(
      p.state,
      `${p.position}`,
      p.reached_at,
      [title(p.kind, p.name), pill(p.state), element("small", progress(p, history))],
      lastOf(p.failures, (f) => failure(f, since)),
      p.state === "fatal" && value("error", { text: p.error ?? "" }),
      p.kind === "step" && p.result && value("result", p.result),
      taken.has(p.position) &&
        value(`sent ${since(taken.get(p.position).received_at)}`, taken.get(p.position).payload),
    );
  const event = (e) =>
    entry(
      "queued",
      "✉",
      e.received_at,
      [title("event", e.name), element("small", "received, and taken by no wait")],
      value("payload", e.payload),
    );

  return [
    entry("done", "▸", history.created_at, element("b", "Started"), value("input", history.input)),
    ...lastOf(history.positions, position),
    ...lastOf(untaken, event),
    history.crashes > 0 &&
      entry(
        "failed",
        "!",
        history.updated_at,
        element("b", `${format.count(history.crashes, "run")} died outside any step`),
        value("error", { text: history.last_crash ?? "" }),
      ),
    isFinished(history) &&
      entry(
        history.state,
        history.state === "completed" ? "✓" : "×",
        history.updated_at,
        element("b.outcome", history.state),
        history.output && value("output", history.output),
        history.error && value("error", { text: history.error }),
      ),
  ];
}

function lastOf(items, draw) {
  const hidden = items.length - rows;
  const showMore = () => {
    rows *= 4;
    showInstance(current.address, current.text, current.now);
  };
  const more = hidden > 0 && element("li.more", button(`Show earlier (${hidden} more)`, showMore));
  return [more, ...items.slice(-rows).map(draw)];
}

const title = (kind, name) =>
  element("span.name", element("span.kind", kind), element("bdi", format.text(name)));

function progress(position, history) {
  const { kind, state, attempts, reached_at, ended_at, wake_at } = position;
  const tries = attempts > 1 ? `${attempts} attempts, ` : "";
  if (ended_at !== null) return `${tries}took ${format.duration(ended_at - reached_at)}`;
  if (isFinished(history)) return "never ended";
  if (state === "running") return `attempt ${attempts}`;
  if (wake_at === null) return "no deadline";
  const countdown = element("span.countdown");
  countdown.dataset.until = wake_at;
  const verb = { step: "next attempt", sleep: "wakes", event: "times out" }[kind];
  return [`${verb} ${format.time(wake_at)}`, countdown];
}

function failure({ attempt, started_at, ended_at, error }, since) {
  const how = ended_at === null ? "was cut" : "failed";
  const label = element("span", `attempt ${attempt} ${how} ${since(started_at)}`);
  return element("div.value.attempt", label, element("pre", format.text(error ?? "")));
}

function value(label, content) {
  const shown = format.data(content);
  const body = shown ? element("pre", shown) : element("i", "empty");
  return element(label === "error" ? "div.value.error" : "div.value", element("span", label), body);
}
