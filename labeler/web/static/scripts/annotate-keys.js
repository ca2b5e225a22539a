// A key presses the control that names it in `aria-keyshortcuts`.

import { takeKey } from "./annotate-find.js";
import { inFront } from "./annotate-questions.js";

const SWITCHED_OFF = "labeler-shortcuts-off";

function keyOf({ key, code, shiftKey }) {
  const typed = key.toLowerCase();
  if (/^([a-z0-9]|escape|enter)$/.test(typed)) return typed;
  // By its place: the keypad without Num Lock, AZERTY's top row, letters of other alphabets.
  const place = /^(?:Numpad|Digit)(\d)$/.exec(code) ?? (/^\p{L}$/u.test(key) && /^Key(.)$/.exec(code));
  return place && !shiftKey ? place[1].toLowerCase() : null;
}

function shortcutOf(event) {
  const { key, code, ctrlKey, metaKey, altKey, shiftKey, target } = event;
  if (ctrlKey || metaKey) {
    const isUndo = key.toLowerCase() === "z" && !altKey && !shiftKey;
    return isUndo && !target.closest("#finder, #found") ? "alt+u" : null; // There it undoes typing.
  }
  // On a Mac, Alt makes another character of the key.
  if (altKey) return `alt+${/^[a-z]$/.test(key) ? key : code.replace("Key", "").toLowerCase()}`;
  return key === "Enter" && target.closest("button:not([data-step]), a, summary") ? null : keyOf(event);
}

/** `onEarlyUndo` hears of an undo while its button is disabled: the first answer may be on its way. */
export function listenForShortcuts(desk, onEarlyUndo) {
  const option = document.getElementById("shortcuts");
  const wanted = option.querySelector("input");
  option.hidden = false;
  wanted.checked = !localStorage.getItem(SWITCHED_OFF);
  desk.classList.toggle("no-shortcuts", !wanted.checked);
  wanted.addEventListener("change", () => {
    localStorage.setItem(SWITCHED_OFF, wanted.checked ? "" : "yes");
    desk.classList.toggle("no-shortcuts", !wanted.checked);
  });

  document.addEventListener("keydown", (event) => {
    const { target, key, repeat } = event;
    if (event.isComposing) return;
    // A held Enter would press the focused button for item after item.
    if (repeat && key === "Enter") event.preventDefault();
    if (target.id === "note") {
      if (key !== "Escape" && key !== "Enter") return;
      event.preventDefault();
      return target.blur();
    }
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
    if (isPlain && (wanted.checked || target.closest("#finder, #found"))) {
      // Where digits are on the top row only with Shift, a letter there is still a letter.
      const digit = /^\p{L}$/u.test(key) && target.id === "find" ? null : keyOf(event)?.match(/^\d$/)?.[0];
      if (takeKey(event, digit)) return;
    }
    const shortcut = wanted.checked && shortcutOf(event);
    const control = shortcut && inFront(`#desk [aria-keyshortcuts~="${CSS.escape(shortcut)}"]`);
    if (!control || !control.getClientRects().length) return; // A hidden control has no key.
    event.preventDefault();
    if (repeat) return;
    if (control.disabled && control.id === "undo-button") onEarlyUndo();
    else if (control.id === "note") control.focus();
    else control.click();
  });

  // A clicked button would keep the focus, and a Space meant to scroll would press it again.
  desk.addEventListener("click", ({ target, detail }) => {
    const control = detail && target.closest("button, a, [type=checkbox], [type=radio]");
    if (!control) return;
    control.blur();
    desk.querySelector("#words")?.focus({ preventScroll: true });
  });
}
