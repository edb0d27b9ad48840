// Resume, fork and delete, for one instance or for a whole list. The dialog first asks the runner
// what each repair would do, and then acts only on the instances that it has told of.

import * as api from "./api.js";
import { byId, element, redraw, setText } from "./dom.js";
import * as format from "./format.js";
import { tell, warn } from "./notices.js";
import { addressOf } from "./records.js";
import { viewWith } from "./view.js";

const AT_ONCE = 3;
const PAGE_SIZE = 1000;
const LISTED = 8;
const FORK_SUFFIX = "-fork";

const WORDS = {
  resume: {
    verb: "Resume",
    done: "resumed",
    withSteps: "These steps run again, under the same keys:",
    withNone: "The code is tried again now, from where its record ends, and so is an undo that failed. No finished step runs again.",
  },
  fork: {
    verb: "Fork",
    done: "forked",
    withSteps: "These steps were already attempted. They run again under new keys, so their effects may be repeated:",
    withNone: "No step that was attempted runs again.",
  },
  delete: {
    verb: "Delete",
    done: "deleted",
    withSteps: "The record is gone for good, and these steps will never be undone:",
    withNone: "The record is gone for good, and its id is free again.",
  },
};
const DELETING_HELD =
  "A held instance gets no clean-up. Its children are cancelled, and its parent is told that it failed, which may undo the parent's steps.";

const dialog = byId("repair");
const form = dialog.querySelector("form");
const { name: nameBox, at: positionBox, proceed } = form.elements;
// What the dialog is about: a `kind`, and an `address` or a `filter`. It gets `plans` once they are known.
let repair;
let refresh;

// A button with `data-repair` opens the dialog, for its `data-address` or else its `data-filter`.
export function wireRepairs(refreshPage) {
  refresh = refreshPage;
  document.addEventListener("click", ({ target: { dataset } }) => dataset.repair && open(dataset));
  positionBox.addEventListener("input", () => plan({ ...repair }));
  byId("close-repair").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.open || (repair = null));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    carryOut(repair);
  });
}

// `about` is {address} or {filter}.
export function repairButton(kind, { address, filter }) {
  const node = element(kind === "delete" ? "button.danger" : "button", `${WORDS[kind].verb}${filter ? " all" : ""}…`);
  Object.assign(node.dataset, { repair: kind, key: kind }, filter ? { filter: JSON.stringify(filter) } : { address });
  return node;
}

function open({ repair: kind, address, filter: filterText }) {
  const filter = filterText && JSON.parse(filterText);
  const subject = filter ? `every ${filter.state} instance${filter.class ? ` of ${filter.class}` : ""}` : address;
  setText(byId("repair-title"), `${WORDS[kind].verb} ${format.name(subject)}`);
  byId("fork-fields").hidden = byId("fork-fields").disabled = kind !== "fork";
  positionBox.parentElement.hidden = Boolean(filter);
  setText(byId("fork-name"), filter ? "Add to each id" : "New id");
  nameBox.value = `${address ? idOf(address) : ""}${FORK_SUFFIX}`;
  positionBox.value = "";
  dialog.showModal();
  plan({ kind, address, filter });
}

const idOf = (address) => address.split("/")[1];
const say = (text) => redraw(byId("repair-plan"), element("p", text));

async function plan(mine) {
  repair = Object.assign(mine, { plans: null });
  const { kind, address, filter } = mine;
  proceed.disabled = true;
  setText(proceed, WORDS[kind].verb);
  say("Checking…");
  try {
    const addresses = filter ? await addressesIn(filter) : [address];
    const { done, refused } = await forEach(mine, addresses, "Checking", (one) => preview(mine, one));
    if (mine !== repair) return;
    mine.plans = done;
    if (address && positionBox.value === "") positionBox.value = done[0]?.at ?? "";
    if (filter) setText(proceed, `${WORDS[kind].verb} ${format.count(done.length, "instance")}`);
    proceed.disabled = done.length === 0;
    redraw(byId("repair-plan"), describePlans(mine, refused));
  } catch (error) {
    if (mine === repair) say(`The instances could not be listed: ${format.name(error.message)}.`);
  }
}

async function addressesIn(filter) {
  const addresses = [];
  for (let after = ""; after != null; ) {
    const page = await api.instances({ ...filter, ...(after && { after }), limit: PAGE_SIZE });
    addresses.push(...page.instances.map(addressOf));
    after = page.next;
  }
  return addresses;
}

async function preview({ kind, filter }, address) {
  const answer = await api.preview(kind, address, positionBox.value ? { at: positionBox.value } : {});
  // A second fork repeats the first one's steps, which is for a person to decide one at a time.
  if (filter && answer.forks?.length) throw new api.Refused(`${address} has been forked already`);
  return { address, ...answer };
}

// Gives what `action` gave, and the reason wherever it failed. Closing the dialog stops it.
async function forEach(mine, items, doing, action) {
  const [done, refused] = [[], []];
  const left = items.values();
  const work = async () => {
    while (mine === repair) {
      const { value: item } = left.next();
      if (!item) return;
      await action(item).then(
        (result) => done.push(result),
        (error) => refused.push(error.fields ? error.message : `${item.address ?? item}: ${error.message}`),
      );
      const count = format.number(done.length + refused.length);
      if (mine === repair && items.length > 1) say(`${doing}: ${count} of ${format.number(items.length)}`);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return { done, refused };
}

function describePlans({ kind, filter, plans }, refused) {
  const words = WORDS[kind];
  const timesByName = new Map();
  for (const { name } of plans.flatMap(({ steps }) => steps)) timesByName.set(name, (timesByName.get(name) ?? 0) + 1);
  const steps = [...timesByName].map(([name, n]) => `${name}${n > 1 ? ` (${format.number(n)} times)` : ""}`);
  const forks = plans[0]?.forks ?? [];
  return [
    plans.length > 0 && [element("p", steps.length > 0 ? words.withSteps : words.withNone), shortList("ul", steps)],
    plans.some(({ state }) => state === "held") && element("p", DELETING_HELD),
    forks.length > 0 && [element("p", "It has been forked before, and this fork runs those steps once more:"), shortList("ul", forks)],
    plans.length + refused.length === 0 && element("p", "There are none."),
    filter && refused.length > 0 && element("p", `${format.count(refused.length, "instance")} cannot be ${words.done}:`),
    shortList("ul.error", refused),
  ];
}

const shortList = (selector, texts) =>
  texts.length > 0 &&
  element(
    selector,
    texts.slice(0, LISTED).map((text) => element("li", format.text(format.shortened(text, 1000)))),
    texts.length > LISTED && element("li", `and ${format.number(texts.length - LISTED)} more`),
  );

async function carryOut(mine) {
  const { kind, address, filter, plans } = mine;
  const words = WORDS[kind];
  const name = nameBox.value.trim();
  const fieldsFor = {
    resume: () => ({}),
    // An instance that has moved on since it was listed is not deleted.
    delete: ({ state }) => ({ state }),
    fork: (one) => ({ new_id: filter ? idOf(one.address) + name : name, at: one.at, rerun: one.steps.length + one.forks.length > 0 }),
  }[kind];
  proceed.disabled = byId("fork-fields").disabled = true;
  const { done, refused } = await forEach(mine, plans, "Done", (one) => api.repair(kind, one.address, fieldsFor(one)));
  if (mine === repair) dialog.close();
  if (done.length > 0) {
    tell(filter ? `${format.count(done.length, "instance")} ${words.done}.` : `${format.name(address)} was ${words.done}.`);
    if (address && kind !== "resume") location.hash = viewWith({ open: kind === "fork" ? addressOf(done[0]) : null });
  }
  if (refused.length > 0) {
    warn(`${format.count(refused.length, "instance")} not ${words.done}: ${format.name(refused[0])}`, "failed");
  }
  refresh();
}
