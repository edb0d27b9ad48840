// An instance's record as rows, from its input to its outcome.

import { button, byId, element } from "./dom.js";
import * as format from "./format.js";
import { describeGroup, grouped } from "./groups.js";
import { describePosition, hadTrouble, isInTrouble, title } from "./positions.js";
import { isChildOutcome, isOver } from "./records.js";
import { lastOf, problem, value } from "./values.js";

// A record may be very long, so only the end of each list is drawn until more is asked for.
const ROWS = 200;
const CRASHES = 3;
// This many rows that had trouble are drawn wherever they are, and a long timeline has shortcuts to them.
const TROUBLED_ROWS = 10;
const ROWS_ON_A_SCREEN = 12;

export function timeline(history, children) {
  const { positions, events, created_at } = history;
  // What a position needs to know about the rest of the record.
  const record = {
    history,
    children,
    takenBy: new Map(events.map((event) => [event.taken_by, event])),
    undoOf: new Map(positions.map((position) => [position.undoes, position])),
    since: (ms) => {
      if (ms == null) return "";
      return history.forked_from && ms < created_at ? "before the fork" : `+${format.duration(ms - created_at)}`;
    },
  };
  const row = ({ tone, mark, at, heading, details }) => {
    const when = at != null && element("time", record.since(at));
    if (when) when.title = format.time(at);
    const body = element("div.entry", element("div.heading", heading, when), details);
    const node = element(`li.${tone}`, element("span.mark", mark), body);
    node.dataset.mark = mark;
    return node;
  };
  const describe = (part) => {
    if (part.turn) return part.turn;
    if (part.crashes) return describeCrashes(part.crashes, record);
    return part.members ? describeGroup(part, record) : describePosition(part, record);
  };

  const parts = withTurns(withCrashes(grouped(positions), crashesOf(history)), history);
  const troubled = mostTroubled(parts, record);
  const draw = (part) => row(describe(part));
  const untaken = events.filter((event) => event.taken_by == null && !isChildOutcome(event.name));
  const rows = [
    row(describeStart(history)),
    keepingInSight(parts, troubled, draw),
    lastOf("events", [...untaken.entries()], ROWS, (entry) => row(describeUntaken(...entry)), "li"),
    isOver(history) && !endsWithItsCancel(history, parts) && row(describeEnd(history)),
  ];
  return { rows, shortcuts: parts.length > ROWS_ON_A_SCREEN ? troubled.map(shortcut) : [] };
}

// What is still wrong goes before what has healed.
function mostTroubled(parts, record) {
  const having = (test) => parts.filter((part) => (part.members ?? [part]).some((one) => one.kind && test(one, record)));
  const chosen = new Set([...having(isInTrouble), ...having(hadTrouble)]);
  const first = new Set([...chosen].slice(0, TROUBLED_ROWS));
  return parts.filter((part) => first.has(part));
}

// The last parts, and those of `kept` that lie before them. Each gap has a button that fills it.
function keepingInSight(parts, kept, draw) {
  const ends = kept.map((part) => parts.indexOf(part) + 1).filter((end) => end <= parts.length - ROWS);
  return [
    ends.map((end, index) => lastOf(`positions to ${end}`, parts.slice(ends[index - 1], end), 1, draw, "li")),
    lastOf("positions", parts.slice(ends.at(-1)), ROWS, draw, "li"),
  ];
}

function shortcut(part) {
  const { position, name } = part.first ?? part;
  const go = () => byId("timeline").querySelector(`[data-mark="${position}"]`).scrollIntoView({ block: "center" });
  return button("button.chip", `${position} ${format.name(name)}`, go);
}

const describeStart = ({ created_at, input, restarts, restarted_at }) => ({
  tone: "done",
  mark: "▸",
  at: restarts ? restarted_at : created_at,
  heading: element("b", restarts ? "Restarted" : "Started"),
  details: value("input", "input", input),
});

const describeEnd = ({ state, updated_at, cancelled_at, output, error, cause }) => ({
  tone: state,
  mark: state === "completed" ? "✓" : "×",
  at: updated_at,
  heading: element("b.outcome", cancelled_at == null ? state : "Ended"),
  details: [
    output && value("output", "output", output),
    error && problem("error", "error", { ...(cause?.error === error && cause), error }),
  ],
});

const endsWithItsCancel = ({ error, cancelled_at }, parts) => cancelled_at != null && !error && parts.at(-1).turn;

// Where the instance began to fail, and where it was cancelled: each goes before the clean-up that it led to.
function withTurns(parts, history) {
  const { cause, cancelled_at } = history;
  const all = [...parts];
  const placeOf = (at, followsIt) => {
    const index = all.map((part) => part.first ?? part).findIndex((one) => one.reached_at > at || followsIt(one));
    return index < 0 ? all.length : index;
  };
  const isUndo = ({ kind }) => kind === "undo";
  // A failure that ended the instance at once is all in its last row.
  if (cause && !(isOver(history) && placeOf(cause.at, isUndo) === all.length && cause.error === history.error)) {
    const [heading, details] = [element("b", "Began to fail"), problem("cause", "cause", cause)];
    all.splice(placeOf(cause.at, isUndo), 0, { turn: { tone: "failed", mark: "!", at: cause.at, heading, details } });
  }
  if (cancelled_at != null) {
    const turn = { tone: "cancelled", mark: "×", at: cancelled_at, heading: element("b", "Cancelled") };
    all.splice(placeOf(cancelled_at, (one) => !cause && (one.is_clean_up || isUndo(one))), 0, { turn });
  }
  return all;
}

const describeUntaken = (index, { name, payload, received_at }) => ({
  tone: "queued",
  mark: "✉",
  at: received_at,
  heading: [title("event", name), element("small", "received, and taken by no wait")],
  details: value(`event ${index}`, "payload", payload),
});

// A run that died with its process is counted, but leaves no entry in the log. The count also has
// the runs that left it held with no exception, such as for a failed undo. Those are no crashes.
function crashesOf({ crash_log, crashes, last_crash, held, updated_at }) {
  if (crash_log?.length) return crash_log;
  return crashes > 0 && (last_crash || held == null) ? [{ at: updated_at, error: last_crash }] : [];
}

// Crashes go after the positions that had been reached by then, and those in a row go together.
function withCrashes(parts, crashes) {
  const left = [...crashes];
  const before = (ms) => {
    const next = left.findIndex((crash) => crash.at >= ms);
    const earlier = left.splice(0, next < 0 ? left.length : next);
    return earlier.length > 0 ? [{ crashes: earlier }] : [];
  };
  const reachedAt = (part) => (part.first ?? part).reached_at;
  return [...parts.flatMap((part) => [...before(reachedAt(part)), part]), ...before(Infinity)];
}

function describeCrashes(crashes, { since }) {
  const key = `crashes ${crashes[0].at}`;
  const describe = ([index, crash]) => problem(`${key} ${index}`, `run failed ${since(crash.at)}`, crash);
  return {
    tone: "failed",
    mark: "!",
    at: crashes[0].at,
    heading: element("b", "The workflow's code failed outside any step"),
    details: lastOf(key, [...crashes.entries()], CRASHES, describe),
  };
}
