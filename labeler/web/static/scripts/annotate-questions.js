// Several questions about one item. One has the keys, and answering it moves on to the next. The
// reply is sent once the last has its answer. The answers themselves are kept like tags.

import { tick } from "./annotate-tags.js";

const panels = () => [...document.querySelectorAll("#choices [data-question]")];
const isAnswered = (panel) => Boolean(panel.querySelector("[type=radio]:checked, [name=confirmed]:checked"));

/** The place of the question that has the keys. */
let current = 0;

/** The first such element that belongs to no question further back. */
export const inFront = (selector) => document.querySelector(`:is(${selector}):not([data-behind] *)`);

function answerIn(panel) {
  const names = [...panel.querySelectorAll("label:has(:checked) bdi")].map(({ textContent }) => textContent);
  return names.join(", ") || (isAnswered(panel) ? "No tags" : "");
}

/** Call it whenever the page is redrawn, or an answer changes. */
export function drawQuestions() {
  const all = panels();
  current = Math.max(Math.min(current, all.length - 1), 0);
  for (const part of document.querySelectorAll("[data-question]")) {
    part.toggleAttribute("data-behind", part.dataset.question !== all[current]?.dataset.question);
  }
  all.forEach((panel, place) => {
    const step = document.querySelector(`[data-step="${place}"]`);
    step.ariaCurrent = place === current ? "step" : null;
    step.querySelector("small").textContent = answerIn(panel);
    const keep = document.querySelector(`[data-keeps="${panel.dataset.question}"]`);
    if (keep) keep.disabled = !isAnswered(panel);
  });
}

/** An item has come on the screen. One that was undone is where its last key left it. */
export function restartQuestions() {
  const open = panels().findIndex((panel) => !isAnswered(panel));
  current = document.getElementById("keep") ? 0 : open < 0 ? Infinity : open;
  drawQuestions();
}

/** `moved` hears that another question has the keys. `mayAnswer` is told whether a press moves on. */
export function listenForQuestions(desk, { mayAnswer, moved }) {
  const goTo = (place) => {
    const hadFocus = document.activeElement.closest("[data-question]");
    current = place;
    drawQuestions();
    moved();
    if (hadFocus) inFront("#choices input:not([hidden])")?.focus({ preventScroll: true });
    const { name } = panels()[current].dataset;
    document.getElementById("question-now").textContent = `Question ${current + 1}: ${name}`;
  };
  const moveOn = () => {
    const all = panels();
    const next = current + 1 < all.length ? current + 1 : all.findIndex((panel) => !isAnswered(panel));
    if (next >= 0) return goTo(next);
    drawQuestions();
    document.getElementById("answer").requestSubmit();
  };

  // An arrow key also clicks a radio button, and only looks through the classes.
  let isBrowsing = false;
  addEventListener("keydown", ({ key }) => (isBrowsing = key.startsWith("Arrow")), true);
  addEventListener("pointerdown", () => (isBrowsing = false), true);

  desk.addEventListener("click", (event) => {
    const { target } = event;
    const step = target.closest("[data-step]");
    if (step) return goTo(Number(step.dataset.step));
    const picked = target.matches("[data-question] [type=radio]") && `${target.name}=${target.value}`;
    const { picks = picked, keeps } = target.closest("[data-picks], [data-keeps]")?.dataset ?? {};
    if (!picks && !keeps) return drawQuestions();
    if (!mayAnswer()) return event.preventDefault();
    if (picks) tick(picks);
    if (!isBrowsing) moveOn();
    else drawQuestions();
  });

  /** Says whether there was an earlier question to go back to. */
  return () => current > 0 && (goTo(current - 1), true);
}
