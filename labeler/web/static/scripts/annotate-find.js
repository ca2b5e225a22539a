// Type to find a class. The list that is typed for, or else the suggestions, are chosen by digit.

import { inFront } from "./annotate-questions.js";
import { standIn } from "./annotate-tags.js";
import { ranked, searchable } from "./class-search.js";

const PICKS = [..."1234567890"];
const MOST_LISTED = 50;

const byId = (id) => document.getElementById(id);
const listed = () => [...byId(byId("find").value.trim() ? "found" : "suggested")?.querySelectorAll("button:not([data-behind] *)") ?? []];
let indexed = { list: null, classes: [] };

/** With too many classes for a key each, letters are typed and are no shortcuts. */
const isTypedFor = () => Boolean(inFront(".choices[data-keyless]"));

function classes() {
  const list = inFront("#choices .choices") ?? byId("choices");
  if (indexed.list !== list) {
    const words = (control, part) => control.querySelector(part)?.textContent ?? "";
    const each = (control) => ({ control, ...searchable(words(control, "bdi"), words(control, "small")) });
    indexed = { list, classes: [...list.querySelectorAll("button, label")].map(each) };
  }
  return indexed.classes;
}

/** "None of these" and "No tags" are found by their start alone, since "of" and "the" are typed for other reasons. */
function noneFor(text) {
  const bar = inFront("[data-bar]:has(.chosen:empty)");
  const control = byId("none-button") ?? bar?.querySelector(".confirm");
  const name = ["none of these", ...(bar ? ["no tags"] : [])].find((one) => one.startsWith(text.toLowerCase()));
  return control && name && text.length > 1 ? [{ control, ...searchable(name, "") }] : [];
}

// A digit that carries on some class's name is typed, so it cannot also choose.
function giveDigits(buttons, text) {
  const free = PICKS.filter((digit) => !ranked(classes(), text + digit, true).length);
  buttons.forEach((button, place) => {
    button.querySelector("kbd")?.remove();
    button.dataset.pick = free[place] ?? "";
    if (!free[place]) return;
    button.append(Object.assign(document.createElement("kbd"), { textContent: free[place], ariaHidden: "true" }));
  });
}

function copyOf({ control }) {
  const box = control.querySelector("input");
  if (box) return Object.assign(standIn(box, control.querySelector("span")), { ariaPressed: String(box.checked) });
  const copy = control.cloneNode(true);
  copy.querySelector(".if-room")?.removeAttribute("class");
  for (const name of ["id", "class", "aria-keyshortcuts"]) copy.removeAttribute(name);
  return copy;
}

/** Call it whenever the text, the classes or the suggestions change. */
export function listMatches() {
  const field = byId("find");
  byId("finder").hidden = !byId("choices").querySelector("[data-searched]");
  byId("finder").inert = !inFront("[data-searched]");
  const text = field.value.trimStart();
  const matches = text ? ranked([...classes(), ...noneFor(text)], text) : [];
  byId("found").replaceChildren(...matches.slice(0, MOST_LISTED).map(copyOf));
  byId("found").scrollTop = 0;
  byId("answer").classList.toggle("finding", Boolean(text));
  byId("found-count").textContent = text && `${matches.length || "No"} ${matches.length === 1 ? "match" : "matches"}`;
  if (text || isTypedFor()) giveDigits(listed(), text);
}

export function stopFinding() {
  byId("find").value = "";
  if (document.activeElement === byId("find") || byId("found").contains(document.activeElement)) {
    document.activeElement.blur();
  }
  listMatches();
}

/** Says whether the key was the finder's. `digit` is its digit, if it has one by its place. */
export function takeKey(event, digit) {
  const { key, target, repeat } = event;
  const [field, buttons] = [byId("find"), listed()];
  const isInside = target === field || byId("found").contains(target);
  if (byId("finder").inert || !(isInside || isTypedFor() || key === "/")) return false;
  const act = (action) => {
    event.preventDefault();
    if (!repeat || key.startsWith("Arrow")) action();
    return true;
  };
  const picked = digit && buttons.find((button) => button.dataset.pick === digit);
  if (picked) return act(() => picked.click());
  if (isInside && key === "Escape") return act(stopFinding);
  if (target === field && key === "Enter") {
    return act(() => (field.value.trim() ? buttons[0] : inFront("[data-bar] .confirm"))?.click());
  }
  if (isInside && (key === "ArrowDown" || key === "ArrowUp")) {
    const place = buttons.indexOf(target) + (key === "ArrowDown" ? 1 : -1);
    return act(() => (place < 0 ? field : buttons[place])?.focus());
  }
  if (target === field) return true;
  if (key === "/") return act(() => field.focus());
  if (!/^\S$/u.test(key) && !(isInside && key === "Backspace")) return false;
  field.focus({ preventScroll: true }); // the key now lands in it
  return true;
}

export function listenForFinding() {
  byId("find").addEventListener("input", listMatches);
  // The desk hears of the click first, while the button is still on the page.
  document.addEventListener("click", ({ target }) => target.closest("#found [data-toggles]") && stopFinding());
  listMatches();
}
