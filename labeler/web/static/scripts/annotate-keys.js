// A key presses the control that names it in `aria-keyshortcuts`.

const SWITCHED_OFF = "labeler-shortcuts-off";

function keyOf({ key, code, ctrlKey, metaKey, altKey, shiftKey }) {
  const typed = key.toLowerCase();
  if (ctrlKey || metaKey || altKey) return typed === "z" && !altKey && !shiftKey ? "u" : null;
  if (/^([a-z0-9]|escape)$/.test(typed)) return typed;
  // By its place: the keypad without Num Lock, AZERTY's top row, letters of other alphabets.
  const place = /^(?:Numpad|Digit)(\d)$/.exec(code) ?? (/^\p{L}$/u.test(key) && /^Key(.)$/.exec(code));
  return place && !shiftKey ? place[1].toLowerCase() : null;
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
    // A held Enter would press the focused button for item after item.
    if (event.repeat && event.key === "Enter") event.preventDefault();
    if (event.target.id === "note") {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    const key = wanted.checked && keyOf(event);
    const control = key && desk.querySelector(`[aria-keyshortcuts="${key}"]`);
    if (!control) return;
    event.preventDefault();
    if (event.repeat) return;
    if (control.disabled && key === "u") onEarlyUndo();
    else if (control.id === "note") control.focus();
    else control.click();
  });
}
