// A map's items, and the undos of those items, each as one row with its progress.

import { element, pill } from "./dom.js";
import * as format from "./format.js";
import { describePosition, stateOf, title } from "./positions.js";
import { isUnfolded, moreButton, shownCount, toggle } from "./values.js";

const NOTABLE_MEMBERS = 3;
const MEMBERS = 100;
// A group is in the first of these states that any of its members is in.
const STATES = ["held", "fatal", "failed", "abandoned", "retrying", "running", "waiting"];

// The positions, with each such run of them replaced by {map, first, members}.
export function grouped(positions) {
  const parts = [];
  const mapOfItem = new Map();
  for (const position of positions) {
    const group = parts.at(-1);
    const undoneMap = mapOfItem.get(position.undoes);
    if (position.kind === "map") {
      parts.push({ map: position, first: position, members: [] });
    } else if (position.kind === "item" && group?.first?.kind === "map") {
      mapOfItem.set(position.position, group.map);
      group.members.push(position);
    } else if (!undoneMap) {
      parts.push(position);
    } else if (group.first?.kind === "undo" && group.map === undoneMap) {
      group.members.push(position);
    } else {
      parts.push({ map: undoneMap, first: position, members: [position] });
    }
  }
  return parts;
}

export function describeGroup({ map, first, members }, record) {
  const { positions } = record.history;
  const isMap = first.kind === "map";
  const total = isMap ? Number(first.result?.json ?? members.length) : undoCount(map, positions, members);

  const states = members.map((member) => stateOf(member, record));
  const inState = (state) => states.filter((one) => one === state).length;
  const done = inState("done");
  const unfinished = stateOf({ kind: first.kind, state: "running" }, record);
  const state = STATES.find(inState) ?? (done < total ? unfinished : "done");
  const tally = STATES.filter(inState).map((one) => `, ${format.number(inState(one))} ${one}`);
  const isUndone = isMap && done > 0 && members.every(
    (item) => item.state !== "done" || record.undoOf.get(item.position)?.state === "done",
  );

  const bar = element("progress");
  Object.assign(bar, { max: total || 1, value: total ? done : 1, ariaLabel: "Progress" });
  const key = `group ${first.position}`;
  return {
    tone: !isMap && state === "done" ? "undone" : state,
    mark: `${first.position}`,
    at: first.reached_at,
    heading: [title(first.kind, first.name), pill(state), isUndone && pill("undone")],
    details: [
      element(
        "div.progress",
        bar,
        element("small", `${format.number(done)} of ${format.count(total, "item")} ${isMap ? "done" : "undone"}`, tally),
        members.length > 0 && toggle(key, "Show items", "Hide items"),
      ),
      memberRows(key, members, map, record),
    ],
  };
}

// Undos are recorded one at a time, so their total is the number of items that finished.
function undoCount(map, positions, undos) {
  let finished = 0;
  for (let at = map.position + 1; positions[at]?.kind === "item"; at++) {
    if (positions[at].state === "done") finished++;
  }
  return Math.max(finished, undos.length);
}

// Until all are asked for, only members that have had trouble are listed, the unresolved first.
function memberRows(key, members, map, record) {
  const troubled = members.filter((member) => member.failures?.length || member.error);
  troubled.sort((a, b) => (a.state === "done") - (b.state === "done"));
  const [all, listKey, atFirst] = isUnfolded(key)
    ? [members, `${key} all`, MEMBERS]
    : [troubled, `${key} troubled`, NOTABLE_MEMBERS];
  const listed = all.slice(0, shownCount(listKey, atFirst));
  const hidden = all.length - listed.length;
  const row = (member) => {
    const index = (member.undoes ?? member.position) - map.position - 1;
    const { tone, heading, details } = describePosition(member, record, title("item", `${index}`));
    return element(`div.member.${tone}`, element("div.heading", heading), details);
  };
  return [listed.map(row), hidden > 0 && moreButton(listKey, `Show more (${format.number(hidden)} left)`)];
}
