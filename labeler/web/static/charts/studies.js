// The Decide page: follows a running study, and draws a finished one.

import { draw, emptyFigure } from "./charts.js";
import { diagramFigure } from "./diagram-figures.js";
import { get, poll } from "../scripts/live.js";
import { KERNEL_FIGURES, PLAN_FIGURES } from "./study-figures.js";

const PAUSE_MS = 700;

const byId = (id) => document.getElementById(id);

function follow(card) {
  const ask = async () => (await get(card.dataset.progress)).json();
  poll(PAUSE_MS, ask, ({ running, step, share }) => {
    if (!running) location.replace(card.dataset.page);
    const heading = card.querySelector("h2");
    if (step && step !== heading.textContent) heading.textContent = step;
    card.querySelector("progress").value = share ?? 1;
    return running;
  });
}

function drawComparison({ reference, diagrams }) {
  draw(byId("plot-reference"), () => diagramFigure("completed", reference));
  for (const [at, diagram] of diagrams.entries()) {
    const rings = { reference, referenceName: "The project" };
    draw(byId(`plot-candidate-${at}`), () =>
      diagram.has_boundary
        ? diagramFigure("answered", diagram, rings)
        : emptyFigure("No boundary: it puts<br>every item on one side."),
    );
  }
}

function drawResult(source) {
  const result = JSON.parse(source.textContent);
  const figures = { "select-kernel": KERNEL_FIGURES, plan: PLAN_FIGURES }[source.dataset.study];
  if (!figures) return drawComparison(result);
  for (const [name, figure] of Object.entries(figures)) {
    const plot = byId(`plot-${name}`);
    if (plot) draw(plot, () => figure(result));
  }
}

if (byId("running")) follow(byId("running"));
if (byId("chart-data")) drawResult(byId("chart-data"));
