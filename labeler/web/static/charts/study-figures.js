// Figures of a kernel choice and of a budget plan.

import { axis, brief, classStyle, colour, countAxis, inPairs } from "./charts.js";

const CURVES = {
  b0: ["Pieces (β0)", "completed", "solid"],
  b1: ["Loops (β1)", "answered", "dash"],
  b2: ["Voids (β2)", "chosen", "dot"],
};

function curve(name, x, y, tone, line = {}) {
  const hovertemplate = "%{y:.4~g} at %{x:.3~g}<extra></extra>";
  return { name, mode: "lines", x, y, line: { color: colour(tone), width: 2, ...line }, hovertemplate };
}

/** A named upright line across the whole height of `yaxis`. */
function marker(name, x, yaxis, dash) {
  const line = curve(name, [x, x], [...yaxis.range], "ink", { width: 1, dash });
  return { ...line, hovertemplate: `${name}<extra></extra>` };
}

function overScales(choice, data, yaxis) {
  const { rbf_scale: settled, robust_rbf_scale: robust, curves } = choice;
  data.push(marker(`RBF scale ${brief(settled)}`, settled, yaxis));
  if (robust !== settled) data.push(marker(`Robust ${brief(robust)}`, robust, yaxis, "dot"));
  const range = [curves.scales[0] / 1.1, curves.scales.at(-1) * 1.1].map(Math.log10);
  const xaxis = axis("Scale", { type: "log", range, tickformat: ".3~g", dtick: logTicks(range) });
  return { data, layout: { xaxis, yaxis } };
}

const logTicks = ([low, high]) => (high - low < 3.5 ? "D2" : undefined);

function accuracyAxis(scores) {
  const least = Math.min(...scores, 0.95);
  const room = 0.06 * (1 - least);
  return axis("Held-out accuracy", { range: [least - room, 1 + room], tickformat: ".0%" });
}

function accuracyCurve(x, y) {
  const hovertemplate = "%{y:.1%} at %{x:.3~g}<extra></extra>";
  return { ...curve("Accuracy", x, y, "completed"), mode: "lines+markers", hovertemplate };
}

export const KERNEL_FIGURES = {
  curves(choice) {
    const data = Object.entries(CURVES)
      .filter(([key]) => choice.curves[key])
      .map(([key, [name, tone, dash]]) =>
        curve(name, choice.curves.scales, choice.curves[key], tone, { dash, shape: "hv" }),
      );
    return overScales(choice, data, countAxis("Count", Math.max(...data.flatMap(({ y }) => y))));
  },

  rbf(choice) {
    const { scales, rbf } = choice.accuracy;
    return overScales(choice, [accuracyCurve(scales, rbf)], accuracyAxis(rbf));
  },

  polynomial({ accuracy: { degrees, polynomial }, min_polynomial_degree: least, recommended }) {
    const yaxis = accuracyAxis(polynomial);
    const best = recommended.polynomial_degree;
    const data = [
      accuracyCurve(degrees, polynomial),
      marker(`Recommended ${best}`, best, yaxis),
      marker(`Lower bound ${least}`, least, yaxis, "dot"),
    ];
    return { data, layout: { xaxis: axis("Degree", { dtick: 1 }), yaxis } };
  },

  complex({ complex, classes, positive_class: positive }) {
    const places = (points) => ({ x: points.map(([x]) => x), y: points.map(([, y]) => y) });
    const edges = (name, pairs, tone) => {
      const { x, y } = places(pairs.flat().map((at) => complex.points[at]));
      const line = { color: colour(tone), width: 0.6 };
      const opacity = pairs.length > 1500 ? 0.2 : 0.6;
      return { name, mode: "lines", x: inPairs(x), y: inPairs(y), line, opacity, hoverinfo: "skip" };
    };
    const side = (name, points, style) => {
      const marker = { ...classStyle(style), size: complex.points.length > 800 ? 3 : 6 };
      return { name, mode: "markers", ...places(points), marker, hoverinfo: "skip", legendrank: -1 };
    };
    const own = classes.length === 2 ? classes.indexOf(positive) : 1;
    const rest = classes.length === 2 ? classes[1 - own] : "The rest";
    const data = [
      edges("Within a class", complex.same_class_edges, "muted"),
      edges("Between classes", complex.cross_edges, "completed"),
      side(rest, complex.points.slice(complex.positives), 1 - own),
      side(positive, complex.points.slice(0, complex.positives), own),
    ];
    const layout = { xaxis: { visible: false }, yaxis: { visible: false, scaleanchor: "x" } };
    return { data, layout };
  },
};

export const PLAN_FIGURES = {
  bounds(plan) {
    const { over, values, queries, passive_labels: passive } = plan.bound_curve;
    const data = [
      curve("S² queries", values, queries, "completed"),
      curve("Passive labels", values, passive, "answered", { dash: "dash" }),
    ];
    const both = [...queries, ...passive];
    const ends = [Math.min(...both) / 2, Math.max(...both) * 2];
    data.push(marker(`Your ${over === "w" ? "w" : "δ"}`, plan[over], { range: ends }));
    const powers = { type: "log", exponentformat: "power" };
    const xaxis = over === "w" ? axis("Overlap w") : axis("Chance of failure δ", powers);
    const range = ends.map(Math.log10);
    const yaxis = axis("Labels", { ...powers, range, dtick: Math.ceil((range[1] - range[0]) / 6) });
    return { data, layout: { xaxis, yaxis } };
  },

  epsilon({ epsilon_curve: { gamma, low, high }, ...plan }) {
    const yaxis = axis("Radius ε", { range: [0, 1.05 * plan.tau] });
    const data = [
      curve("", gamma, low, "completed"),
      { ...curve("Limits of ε", gamma, high, "completed"), fill: "tonexty", fillcolor: `${colour("completed")}26` },
      marker("Your γ", plan.gamma, yaxis),
    ];
    return { data, layout: { xaxis: axis("Graph radius γ"), yaxis } };
  },
};
