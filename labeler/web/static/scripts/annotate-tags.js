// The tags that are ticked for the item shown. They are kept here and not in the checkboxes, which
// the server may redraw at any time. A group of tags is a `data-tags` element and its `data-bar`.
// Where there are several questions, every answer is kept in this way.

const BOXES = "[data-tags] input";
const INPUTS = `${BOXES}, #choices [data-question] input`;

const keyOf = ({ name, value }) => `${name}=${value}`;
const isChanging = (page) => Boolean(page.getElementById("keep"));
const draftKey = (page) => `${isChanging(page) ? "changing " : ""}${page.getElementById("item-id")?.textContent}`;

/** In the order in which they were ticked. */
let ticked = [];
/** By item, until it is shown again or its reply is saved. */
const drafts = new Map();

/** Keep the tags that the server has ticked on a page: those of an answer that is undone or changed. */
export function keepTags(page) {
  const given = [...page.querySelectorAll(`:is(${INPUTS})[checked]`)].map(keyOf);
  if (given.length || isChanging(page)) drafts.set(draftKey(page), given);
}

/** The person has replied to the item shown, or is leaving it. Its tags stay in view until it has gone. */
export const putTagsAway = () => drafts.set(draftKey(document), ticked);

export const forgetTags = (item) => drafts.delete(item);

/** Another item has come on the screen, or the same one again. */
export function restoreTags() {
  ticked = drafts.get(draftKey(document)) ?? [];
  drafts.delete(draftKey(document));
  drawTags();
}

/** Call it whenever the page is redrawn. */
export function drawTags() {
  for (const input of document.querySelectorAll(INPUTS)) input.checked = ticked.includes(keyOf(input));
  for (const group of document.querySelectorAll("[data-tags]")) {
    const boxes = new Map([...group.querySelectorAll("input")].map((box) => [keyOf(box), box]));
    const chosen = ticked.flatMap((key) => boxes.get(key) ?? []);
    const bar = document.querySelector(`[data-bar="${group.dataset.tags}"]`);
    const chips = bar.querySelector(".chosen");
    chips.replaceChildren(...chosen.map(chipFor));
    chips.scrollTop = chips.scrollHeight;
    const words = bar.querySelector(".confirm span");
    if (words) words.textContent = chosen.length ? `Confirm ${chosen.length}` : "No tags";
  }
}

/** Tick the input with this `name=value`. A radio button takes the place of the others in its group. */
export function tick(key) {
  const inputs = [...document.querySelectorAll(INPUTS)];
  const { name, type } = inputs.find((input) => keyOf(input) === key);
  ticked = [...ticked.filter((other) => other !== key && !(type === "radio" && other.startsWith(`${name}=`))), key];
  drawTags();
}

/** A button that stands for a tag's checkbox elsewhere on the page. */
export function standIn(box, content) {
  const button = Object.assign(document.createElement("button"), { type: "button" });
  button.dataset[box.type === "radio" ? "picks" : "toggles"] = keyOf(box);
  button.style.cssText = box.closest("label").style.cssText;
  button.append(content.cloneNode(true));
  return button;
}

function chipFor(box) {
  const name = box.closest("label").querySelector("bdi");
  return Object.assign(standIn(box, name), { ariaLabel: `Remove ${name.textContent}`, tabIndex: -1 });
}

/** `mayTick` says whether the item has been on the screen for long enough to take a key. */
export function listenForTags(desk, mayTick) {
  keepTags(document);
  desk.addEventListener("click", (event) => {
    const box = event.target.closest(BOXES);
    const { toggles, ticks } = event.target.closest("[data-toggles], [data-ticks]")?.dataset ?? {};
    if (!(box || toggles || ticks)) return;
    if (!mayTick()) return event.preventDefault();
    if (ticks) {
      ticked = [...new Set([...ticked, ...ticks.split(" ")])];
    } else {
      const key = toggles ?? keyOf(box);
      ticked = ticked.includes(key) ? ticked.filter((other) => other !== key) : [...ticked, key];
    }
    drawTags();
  });
}
