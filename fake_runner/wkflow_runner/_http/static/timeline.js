// An instance's record as rows, from its input to its outcome.

import { element } from "./dom.js";
import * as format from "./format.js";
import { describeGroup, grouped } from "./groups.js";
import { describePosition, title } from "./positions.js";
import { isChildOutcome, isFinished } from "./records.js";
import { lastOf, problem, value } from "./values.js";

// A record may be very long, so only the end of each list is drawn until more is asked for.
const ROWS = 200;
const CRASHES = 3;

export function timeline(history, children) {
  const { positions, events, created_at } = history;
  // What a position needs to know about the rest of the record.
  const record = {
    history,
    children,
    takenBy: new Map(events.map((event) => [event.taken_by, event])),
    undoOf: new Map(positions.map((position) => [position.undoes, position])),
    since: (ms) =>
      history.forked_from && ms < created_at ? "before the fork" : `+${format.duration(ms - created_at)}`,
  };
  const row = ({ tone, mark, at, heading, details }) => {
    const when = at != null && element("time", record.since(at));
    if (when) when.title = format.time(at);
    const body = element("div.entry", element("div.heading", heading, when), details);
    return element(`li.${tone}`, element("span.mark", mark), body);
  };
  const describe = (part) => {
    if (part.crashes) return describeCrashes(part.crashes, record);
    return part.members ? describeGroup(part, record) : describePosition(part, record);
  };

  const parts = withCrashes(grouped(positions), crashesOf(history));
  const untaken = events.filter((event) => event.taken_by == null && !isChildOutcome(event.name));
  return [
    row(describeStart(history)),
    lastOf("positions", parts, ROWS, (part) => row(describe(part)), "li"),
    lastOf("events", [...untaken.entries()], ROWS, (entry) => row(describeUntaken(...entry)), "li"),
    isFinished(history) && row(describeEnd(history)),
  ];
}

const describeStart = ({ created_at, input, restarts }) => ({
  tone: "done",
  mark: "▸",
  at: created_at,
  heading: element("b", restarts ? "Restarted" : "Started"),
  details: value("input", "input", input),
});

const describeEnd = ({ state, updated_at, output, error }) => ({
  tone: state,
  mark: state === "completed" ? "✓" : "×",
  at: updated_at,
  heading: element("b.outcome", state),
  details: [output && value("output", "output", output), error && problem("error", "error", { error })],
});

const describeUntaken = (index, { name, payload, received_at }) => ({
  tone: "queued",
  mark: "✉",
  at: received_at,
  heading: [title("event", name), element("small", "received, and taken by no wait")],
  details: value(`event ${index}`, "payload", payload),
});

// A run that died with its process is counted, but leaves no entry in the log.
function crashesOf({ crash_log, crashes, last_crash, updated_at }) {
  if (crash_log?.length) return crash_log;
  return crashes > 0 ? [{ at: updated_at, error: last_crash }] : [];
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
    heading: element("b", "The workflow crashed outside any step"),
    details: lastOf(key, [...crashes.entries()], CRASHES, describe),
  };
}
