// What the timeline says about one position, of any kind.

import { element, pill } from "./dom.js";
import * as format from "./format.js";
import { addressOf, bodyOfOutcome, eventNames, isFinished, isPending } from "./records.js";
import { countdown, lastOf, problem, value } from "./values.js";
import { instanceLink } from "./view.js";

const FAILURES = 5;
const TROUBLE = ["failed", "fatal", "retrying", "unknown", "held"];

export const title = (kind, name) =>
  element(
    "span.name",
    element("span.kind", kind),
    typeof name === "string" ? element("bdi", format.name(name)) : name,
  );

// For each kind that differs from a step: its title, its details, and whether it takes no time.
const KINDS = {
  sleep: { details: () => [] },
  event: { details: arrival },
  any: {
    title: (wait, record) => title("wait for any", [eventNames(wait).map(format.name).join(", "), awaitedChildren(wait, record)]),
    details: arrival,
  },
  join: { title: (join, record) => title("wait for", joined(join, record)), details: arrival },
  child: {
    isInstant: true,
    title: ({ name, child }) =>
      title(child?.detached ? "detached child" : "child", child ? instanceLink(addressOf(child)) : name),
    details: () => [],
  },
  cancel: {
    isInstant: true,
    title: ({ name }, { children }) => {
      const child = [...children.values()].findLast(({ address }) => address === name);
      return [title("cancel", instanceLink(name)), child && child.state !== "started" && pill(child.state)];
    },
    details: () => [],
  },
  value: { isInstant: true, details: recordedValue },
  patch: { isInstant: true, details: () => [] },
  undo: { details: (undo) => (undo.result?.json === "null" ? [] : result(undo)) },
};

export function describePosition(position, record, heading) {
  const kind = KINDS[position.kind] ?? {};
  const state = stateOf(position, record);
  const undo = record.undoOf.get(position.position);
  const isPlain = kind.isInstant && state === "done";
  const note = isPlain ? "" : progress(position, state);
  return {
    tone: position.kind === "undo" && state === "done" ? "undone" : state,
    mark: `${position.position}`,
    at: position.reached_at,
    heading: [
      heading ?? kind.title?.(position, record) ?? title(position.kind, position.name),
      !isPlain && pill(state),
      undo?.state === "done" && pill("undone"),
      note.length > 0 && element("small", note),
      position.undoes != null && element("small", `undoes position ${position.undoes}`),
    ],
    details: [failures(position, record), (kind.details ?? result)(position, record)],
  };
}

const wasInterrupted = ({ state, undoable, failures }) =>
  state === "running" || (undoable && failures?.at(-1)?.ended_at === null);

// A position that was under way when its instance ended will never go on. Only clean-up and undos
// still run, and a step that has begun and whose undo needs its result.
export function stateOf(position, { history, children }) {
  const outcome = children.get(position.source)?.state;
  if (outcome && outcome !== "completed") return outcome;
  if (!isPending(position)) return position.state;
  const isPartOfUndoing = position.kind === "undo" || position.is_clean_up || position.must_finish || wasInterrupted(position);
  const isOver = history.undoing ? !isPartOfUndoing : isFinished(history);
  if (isOver) return "abandoned";
  if (position.unrecorded_by) return "held";
  return position.state === "waiting" && position.attempts > 0 ? "retrying" : position.state;
}

export const isInTrouble = (position, record) => TROUBLE.includes(stateOf(position, record));
export const hadTrouble = ({ failures }) => failures?.length > 0;

function progress({ kind, attempts, reached_at, ended_at, wake_at }, state) {
  if (state === "abandoned") return "the instance ended first";
  if (state === "held") return "its result could not be recorded";
  if (state === "waiting" && (kind === "step" || kind === "item")) return "not begun";
  if (state === "running") return attempts > 0 ? `attempt ${attempts}` : "";
  if (state !== "waiting" && state !== "retrying") {
    const took = reached_at != null && ended_at > reached_at && `took ${format.duration(ended_at - reached_at)}`;
    return [attempts > 1 && `${attempts} attempts`, took].filter(Boolean).join(", ");
  }
  if (format.isNever(wake_at)) return kind === "sleep" ? "never wakes" : "no timeout";
  const verb = state === "retrying" ? "next attempt" : kind === "sleep" ? "wakes" : "times out";
  return [`${verb} `, countdown(wake_at)];
}

function failures(position, { since }) {
  const key = `failures ${position.position}`;
  const describe = (failure) => {
    const how = failure.started_at != null && failure.ended_at == null ? "was interrupted" : "failed";
    const label = `attempt ${failure.attempt} ${how} ${since(failure.started_at)}`.trim();
    return problem(`${key} ${failure.attempt}`, label, failure);
  };
  const all = position.failures ?? [];
  const isNews = position.error && position.state !== "done" && position.error !== all.at(-1)?.error;
  return [lastOf(key, all, FAILURES, describe), isNews && problem(`${key} error`, "error", position)];
}

function result({ position, result: content }) {
  return content && value(`result ${position}`, "result", content);
}

function recordedValue({ position, name, result }) {
  if (!result) return [];
  const recorded = JSON.parse(result.json);
  const text = name === "now" ? format.time(recorded) : name === "uuid" ? format.uuid4(recorded) : recorded;
  return value(`result ${position}`, name === "random" ? "seed" : "result", { text });
}

function awaitedChildren({ awaited_child, awaited_children }, { children }) {
  const only = awaited_children === 1 && children.get(awaited_child);
  return awaited_children > 0 && [", ", only ? instanceLink(only.address) : `${format.number(awaited_children)} children`];
}

function joined({ source, name }, { children }) {
  const address = children.get(source)?.address ?? name;
  return address.includes("/") ? instanceLink(address) : name;
}

// What ended a wait: an event's payload, or a child's outcome.
function arrival(wait, { children, takenBy, since }) {
  const key = `arrival ${wait.position}`;
  const child = children.get(wait.source);
  if (child) return childOutcome(key, child);
  const event = takenBy.get(wait.position);
  if (!event) return result(wait);
  const which = wait.kind === "any" ? `${format.quoted(event.name)} ` : "";
  return value(key, `${which}sent ${since(event.received_at)}`, event.payload);
}

function childOutcome(key, { address, ending }) {
  const label = ["outcome of ", instanceLink(address), ending && `: ${format.name(ending.outcome)}`];
  if (!ending) return element("div.value", element("span", label));
  const body = bodyOfOutcome(ending);
  return ending.outcome === "completed" ? value(key, label, body) : problem(key, label, { error: format.data(body) });
}
