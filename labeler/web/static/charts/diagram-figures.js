// Figures of persistence diagrams. A `shown` value is `{completed, answered, truth}`.

import { axis, brief, colour, countAxis, counted, emptyFigure, remark, upright } from "./charts.js";

const KINDS = {
  completed: { name: "Completed", symbol: "circle", dash: "solid" },
  answered: { name: "Answered", symbol: "diamond", dash: "dash" },
  truth: { name: "Truth", symbol: "circle-open", dash: "dot" },
};
const BARCODE_BARS = 6;

const isOpen = (diagram, [, death]) => death >= diagram.max_scale;
const nameOf = (kind, diagram) => KINDS[kind].name + (diagram.approximate ? " (approximate)" : "");
const withBoundary = (shown) => Object.keys(KINDS).filter((kind) => shown[kind]?.has_boundary);
const lastScale = (diagrams) => Math.max(...diagrams.map((diagram) => diagram?.max_scale ?? 0));

function withoutBoundary(diagram = null) {
  return emptyFigure(
    diagram ? "No boundary yet: it needs<br>answers on both sides." : "No estimate yet.",
  );
}

/** The confirmed loops, each with its position as `loop`, then the diagram's other bars. */
function marksOf(diagram) {
  const confirmed = diagram.confirmed ?? [];
  const taken = new Set(confirmed.map(({ at }) => at));
  const others = diagram.h1.map((bar, at) => ({ bar, long: at < diagram.loops }));
  return [
    ...confirmed.map(({ bar, at }, loop) => ({ bar, loop, smoothed: at === null })),
    ...others.filter((_, at) => !taken.has(at)),
  ];
}

const isConfirmed = (mark) => mark.loop !== undefined;

function describe(diagram, mark) {
  const { bar, loop, long, smoothed } = mark;
  const life = isOpen(diagram, bar) ? "still open" : `dies at ${brief(bar[1])}`;
  const name = isConfirmed(mark) ? `Loop ${loop + 1}` : long ? "Unconfirmed" : "Noise";
  return `${name}${smoothed ? ", once the labels are smoothed" : ""}: born at ${brief(bar[0])}, ${life}`;
}

const places = (diagram, marks) => ({
  x: marks.map(({ bar }) => bar[0]),
  y: marks.map(({ bar }) => Math.min(bar[1], diagram.max_scale)),
});

/** `reference` is drawn as rings under `referenceName`; `chosen` is a confirmed loop's position. */
export function diagramFigure(kind, diagram, { reference, referenceName, chosen } = {}) {
  if (!diagram?.has_boundary) return withoutBoundary(diagram);
  const end = lastScale([diagram, reference]);
  const marks = marksOf(diagram);
  const points = (name, wanted, marker) => {
    const own = marks.filter(wanted);
    return {
      name,
      mode: "markers",
      ...places(diagram, own),
      text: own.map((mark) => describe(diagram, mark)),
      customdata: own.map((mark) => mark.loop),
      hoverinfo: "text",
      marker: { color: colour(kind), symbol: KINDS[kind].symbol, ...marker },
    };
  };
  const halo = { size: 28, symbol: "circle", color: colour("chosen"), opacity: 0.25 };
  const data = [
    points("", (mark) => isConfirmed(mark) && mark.loop === chosen, halo),
    points("Noise", (mark) => mark.long === false, { size: 4, opacity: 0.25 }),
    points("Unconfirmed", (mark) => mark.long, { size: 7, opacity: 0.4 }),
    { ...points("Confirmed", isConfirmed, { size: 11 }), legendrank: -1 },
  ];
  if (reference) {
    const rings = marksOf(reference);
    const byKind = (loop, other) => rings.map((mark) => (isConfirmed(mark) ? loop : other));
    const ring = { symbol: "circle-open", size: byKind(17, 6), opacity: byKind(1, 0.3) };
    data.splice(1, 0, {
      name: referenceName + (reference.approximate ? " (approximate)" : ""),
      mode: "markers",
      ...places(reference, rings),
      hoverinfo: "skip",
      legendrank: 1,
      marker: { color: colour("truth"), ...ring, line: { width: 1.2 } },
    });
  }
  const [noise, last, range] = [diagram.loop_length, diagram.max_scale, [0, 1.1 * end]];
  const found = diagram.confirmed?.length;
  const count = found ? counted(found, "confirmed loop") : "No confirmed loop";
  const verdict = [diagram.confirmed && count, diagram.approximate && "(approximate)"];
  const faint = { color: colour("muted"), width: 1 };
  const band = `M0,0 L${last},${last} L${last - noise},${last} L0,${noise} Z`;
  const layout = {
    xaxis: axis("Born at scale", { range: [...range] }),
    yaxis: axis("Dies at scale", { range: [...range] }),
    shapes: [
      { type: "path", path: band, fillcolor: colour("band"), line: { width: 0 }, layer: "below" },
      { type: "line", x0: 0, y0: 0, x1: end, y1: end, line: faint, layer: "below" },
      { type: "line", x0: 0, y0: last, x1: last, y1: last, line: { ...faint, dash: "dot" } },
    ],
    annotations: [
      remark("still open", { x: 0.01, xanchor: "left", yref: "y", y: last, yanchor: "bottom" }),
      remark(verdict.filter(Boolean).join("<br>"), {
        ...{ x: 0.97, xanchor: "right", y: 0.06, yanchor: "bottom", align: "right" },
        font: { size: 13, color: colour("ink") },
      }),
    ],
  };
  return { data, layout };
}

export function barcodeFigure(shown, chosen) {
  const kinds = withBoundary(shown);
  if (kinds.every((kind) => kind === "truth")) return withoutBoundary(shown.answered);
  const [data, annotations] = [[], []];
  let row = 0;
  for (const kind of kinds) {
    const diagram = shown[kind];
    const marks = marksOf(diagram).slice(0, BARCODE_BARS);
    const bars = marks.map(({ bar }) => [bar[0], Math.min(bar[1], diagram.max_scale)]);
    const y = bars.map((_, at) => row + 1.2 + at);
    const open = bars.map((bar) => isOpen(diagram, bar));
    const loops = marks.map((mark) => (kind === "completed" ? mark.loop : undefined));
    const colours = loops.map((loop) => colour(loop >= 0 && loop === chosen ? "chosen" : kind));
    const opacity = marks.map((mark) => (isConfirmed(mark) ? 1 : 0.3));
    const found = diagram.confirmed?.length;
    const more = found > bars.length ? `: ${bars.length} of ${found} confirmed loops` : "";
    const title = nameOf(kind, diagram) + (bars.length ? more : ": no bars");
    const font = { color: colour("ink") };
    annotations.push(remark(title, { x: 0, xanchor: "left", yref: "y", y: row, font }));
    data.push(
      {
        type: "bar",
        orientation: "h",
        y,
        base: bars.map(([birth]) => birth),
        x: bars.map(([birth, death]) => death - birth),
        width: 0.7,
        hovertext: marks.map((mark) => describe(diagram, mark)),
        hoverinfo: "text",
        customdata: loops,
        marker: { color: colours, opacity },
      },
      {
        mode: "markers",
        x: y.filter((_, at) => open[at]).map(() => diagram.max_scale),
        y: y.filter((_, at) => open[at]),
        hoverinfo: "skip",
        marker: {
          color: colours.filter((_, at) => open[at]),
          opacity: opacity.filter((_, at) => open[at]),
          symbol: "triangle-right",
          size: 12,
        },
      },
    );
    row += bars.length + 2;
  }
  const table = () => [
    ["Series", "Birth", "Death", "Still open", "Confirmed"],
    ...kinds.flatMap((kind) =>
      marksOf(shown[kind]).map((mark) => {
        const flags = [isOpen(shown[kind], mark.bar), isConfirmed(mark)];
        return [nameOf(kind, shown[kind]), ...mark.bar, ...flags];
      }),
    ),
  ];
  const layout = {
    barmode: "overlay",
    annotations,
    xaxis: axis("Scale", { range: [0, 1.06 * lastScale(Object.values(shown))] }),
    yaxis: { visible: false, range: [Math.max(row - 1, 9), -1] },
  };
  return { data, layout, table };
}

function curveStyle(kind) {
  const width = kind === "truth" ? 1.5 : 2;
  return { color: colour(kind), dash: KINDS[kind].dash, width };
}

/** `which` is "b0" or "b1". */
export function bettiFigure(shown, which, title) {
  const kinds = withBoundary(shown);
  if (kinds.every((kind) => kind === "truth")) return withoutBoundary(shown.answered);
  const data = kinds.map((kind) => ({
    name: nameOf(kind, shown[kind]),
    mode: "lines",
    x: shown[kind][which].map((_, at, all) => (shown[kind].max_scale * at) / (all.length - 1)),
    y: shown[kind][which],
    line: { ...curveStyle(kind), shape: "hv" },
    hovertemplate: `${KINDS[kind].name}: %{y} at scale %{x:.3g}<extra></extra>`,
  }));
  const most = Math.max(...data.flatMap((curve) => curve.y));
  return { data, layout: { xaxis: axis("Scale"), yaxis: countAxis(title, most) } };
}

/** The budget's `end`, the slider's place, `marked`, and the `changes`, over curves of the answers so far. */
function overAnswers(points, course, data, yaxis) {
  const now = points.at(-1).count;
  const end = Math.min(course.end, Math.max(10 * now, 400));
  const text = end < course.end ? "budget ends later →" : "budget ends";
  const layout = {
    xaxis: axis("Labels given", { range: [0, 1.02 * Math.max(end, now)] }),
    yaxis,
    shapes: [end === course.end && upright(end), course.marked && upright(course.marked, "solid")]
      .filter(Boolean),
    annotations: [remark(text, { xref: "x", x: end, xanchor: "right", y: 1, yanchor: "top" })],
  };
  for (const [x, changes] of Map.groupBy(course.changes, ({ count }) => count)) {
    const place = { xref: "x", x, xanchor: "left", y: 0.9, yanchor: "top", textangle: -90, bgcolor: colour("surface") };
    layout.shapes.push(upright(x, "dash"));
    layout.annotations.push(remark([...new Set(changes.map(({ what }) => what))].join("<br>"), place));
  }
  return { data, layout };
}

/** Each point has a target, under `share`, and the `answers` that it needs, from `low` to `high`. */
export function forecastFigure({ points: curve, share }) {
  const column = (key) => curve.map((point) => point[key]);
  const x = column(share).map((target) => `${brief(100 * target)}%`);
  const distance = (key) => curve.map((point) => Math.abs(point[key] - point.answers));
  const range = { array: distance("high"), arrayminus: distance("low"), thickness: 1 };
  const line = { color: colour("completed") };
  const keys = [share, "answers", "low", "high"];
  return {
    data: [{ mode: "lines+markers", x, y: column("answers"), error_y: range, line }],
    layout: {
      xaxis: axis("Target", { type: "category" }),
      yaxis: axis("More answers", { rangemode: "tozero" }),
    },
    table: () => [
      ["Target", "More answers", "Low", "High"],
      ...curve.map((point) => keys.map((key) => point[key])),
    ],
  };
}

function curveOver(points, kind, measure, name, line = {}) {
  return {
    name,
    mode: points.length > 1 ? "lines" : "lines+markers",
    x: points.map((point) => point.count),
    y: points.map((point) => point[kind]?.[measure] ?? null),
    line: { ...curveStyle(kind), ...line },
    hovertemplate: `${name}: %{y:.3~g} after %{x:,}<extra></extra>`,
  };
}

function estimateCurves(estimates, measure) {
  const { convergence: points } = estimates;
  return ["completed", "answered"]
    .filter((kind) => estimates[kind])
    .map((kind) => curveOver(points, kind, measure, nameOf(kind, estimates[kind])));
}

/** `measure` is "to_latest" or "to_truth". */
export function convergenceFigure(estimates, course, measure) {
  const points = estimates.convergence;
  if (!points.length || !estimates.answered) return withoutBoundary();
  const data = estimateCurves(estimates, measure);
  // A scale of noise alone would make a settled curve look wild.
  const top = Math.max(estimates.answered.loop_length, ...data.flatMap((curve) => curve.y));
  const yaxis = axis("Bottleneck distance", { range: [-0.05 * top, 1.15 * top] });
  const figure = overAnswers(points, course, data, yaxis);
  const settled = points.at(-1).completed?.band ?? 0;
  const band = { type: "rect", xref: "paper", x0: 0, x1: 1, y0: 0, y1: settled, layer: "below" };
  figure.layout.shapes.push({ ...band, fillcolor: colour("settled"), opacity: 0.25, line: { width: 0 } });
  figure.layout.annotations.push(
    remark("settled", { x: 0.01, xanchor: "left", yref: "y", y: settled / 2 }),
  );
  return figure;
}

export function loopCountFigure(estimates, course) {
  const { convergence: points, truth } = estimates;
  if (!points.length || !estimates.answered) return withoutBoundary();
  const counts = points.map(({ count, confirmed_loops: loops }) => ({ count, completed: { loops } }));
  const data = [curveOver(counts, "completed", "loops", "Confirmed", { shape: "hv" })];
  if (truth?.confirmed) {
    const level = [0, course.end].map((count) => ({ count, truth: { loops: truth.confirmed.length } }));
    data.push(curveOver(level, "truth", "loops", "Truth"));
  }
  const most = Math.max(...data.flatMap((curve) => curve.y));
  return overAnswers(points, course, data, countAxis("Loops", 1.1 * most));
}
