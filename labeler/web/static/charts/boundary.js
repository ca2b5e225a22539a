// The boundary in examples: choosing two classes, a piece or an island lights it up on the map.

import { draw } from "./charts.js";
import { examplesFigure } from "./map-figure.js";
import { peeker } from "./peek.js";

const root = document.getElementById("examples");
const plot = document.getElementById("plot-examples");
const data = JSON.parse(document.getElementById("examples-data").textContent);
const all = (selector, within = root) => [...within.querySelectorAll(selector)];
const panelOf = (key) => root.querySelector(`[data-panel="${key}"]`);
const onHover = peeker(plot);
const reveal = (element) => element.scrollIntoView({ block: "nearest", behavior: "smooth" });
/** Two classes, as "3-7": those on show, and those last asked for. */
let chosen, wanted;

/** Light up one button's items; with none, all of the chosen classes' pieces. */
function light(pressed) {
  for (const button of all("[data-light]")) button.ariaPressed = button === pressed;
  const buttons = pressed ? [pressed] : all("[data-light]", panelOf(chosen));
  const lit = buttons.map((button) => JSON.parse(button.dataset.light));
  draw(plot, () => examplesFigure(data, lit), undefined, onHover);
}

async function fetchPanel(key) {
  const search = `?between=${key}`;
  const options = { headers: { Accept: "application/json" }, redirect: "manual" };
  const reply = await fetch(root.dataset.pairs + search, options).catch(() => undefined);
  // The whole page shows why, or shows the boundary as it is now.
  if (!reply?.ok) return location.assign(search);
  const { html, places } = await reply.json();
  Object.assign(data.places, places);
  if (panelOf(key)) return;
  document.getElementById("panels").insertAdjacentHTML("beforeend", html);
  panelOf(key).hidden = true;
}

async function choose(key) {
  wanted = key;
  if (!panelOf(key)) await fetchPanel(key);
  if (wanted !== key || !panelOf(key)) return;
  chosen = key;
  for (const panel of all("[data-panel]")) panel.hidden = panel !== panelOf(key);
  for (const element of all("[data-contact]")) {
    element.classList.toggle("chosen", element.dataset.contact === key);
    if (element.matches("button")) element.ariaPressed = element.dataset.contact === key;
  }
  for (const node of all("[data-class-node]")) {
    const side = key.split("-").indexOf(node.dataset.classNode);
    node.setAttribute("class", side < 0 ? "" : `chosen side-${side}`);
  }
  light();
}

/** A class stands for its largest boundary. */
const largestOf = (label) =>
  all("button[data-contact]").find(({ dataset }) => dataset.contact.split("-").includes(label));

root.addEventListener("click", async ({ target }) => {
  const node = target.closest("[data-class-node]");
  const contact = node ? largestOf(node.dataset.classNode) : target.closest("[data-contact]");
  const button = target.closest("[data-light]");
  if (contact) {
    await choose(contact.dataset.contact);
    if (root.dataset.pairs) history.replaceState(null, "", `?between=${chosen}`);
    if (target.closest("button")) reveal(panelOf(chosen).querySelector(".sides"));
  } else if (button) {
    light(button.ariaPressed === "true" ? undefined : button);
    reveal(plot);
  }
});
choose(root.querySelector("[data-panel]").dataset.panel);
