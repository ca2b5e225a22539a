// Maps of a pool. A mark's `customdata` is its item's row.

import { CLASS_STYLES, classStyle, colour, inPairs, plain } from "./charts.js";

const WIDEST_TRUE_SHAPE = 3;
const LONGEST_FLATTENED_EDGE = 0.08; // of the map's side
// Plotly gives the pointer to the topmost mark up to this size. A larger one loses it to the dots below.
const MARK_SIZE = 6;

/** Each class has a colour and a shape. Past the styles that stay distinct, one class stands out, as a tag does. */
function groupsOf(classes, positive, isTag) {
  if (classes.length <= CLASS_STYLES && !isTag) {
    return { names: classes, styles: classes.map((_, at) => classStyle(at)), of: (label) => label };
  }
  return {
    names: isTag ? classes : ["Other classes", positive],
    tints: [colour("surface"), colour("completed")],
    styles: [
      { color: colour("muted"), symbol: "circle" },
      { color: colour("completed"), symbol: "square" },
    ],
    of: (label) => Number(classes[label] === positive),
  };
}

function regionTrace({ regions, frame }, groups) {
  const count = groups.names.length;
  const tints = groups.tints ?? groups.styles.map((style) => style.color);
  const [dx, dy] = [frame.x, frame.y].map(([low, high]) => (high - low) / regions.length);
  return {
    type: "heatmap",
    z: regions.map((row) => row.map((label) => (label < 0 ? null : groups.of(label)))),
    ...{ dx, dy, x0: frame.x[0] + dx / 2, y0: frame.y[0] + dy / 2, zmin: 0, zmax: count - 1 },
    colorscale: tints.map((tint, at) => [at / (count - 1), tint]),
    opacity: 0.17,
    zsmooth: "fast",
    showscale: false,
    hoverinfo: "skip",
  };
}

/** A line around each region of one class. The cells are blurred a little, or it would be all steps. */
function outlineTrace({ regions, frame }, label) {
  const [dx, dy] = [frame.x, frame.y].map(([low, high]) => (high - low) / regions.length);
  const around = [-1, 0, 1].flatMap((up) => [-1, 0, 1].map((right) => [up, right]));
  const share = (x, y) => around.filter(([up, right]) => regions[y + up]?.[x + right] === label).length / 9;
  return {
    type: "contour",
    z: regions.map((row, y) => row.map((_, x) => share(x, y))),
    ...{ dx, dy, x0: frame.x[0] + dx / 2, y0: frame.y[0] + dy / 2 },
    contours: { start: 0.5, end: 0.5, size: 1, coloring: "none" },
    line: { color: colour("ink"), width: 1.75, smoothing: 1.3 },
    hoverinfo: "skip",
  };
}

/** Flattening pulls some neighbours far apart, and lines between those would only hide the map. */
function cutTrace({ x, y }, { frame, projected }) {
  const [width, height] = [frame.x, frame.y].map(([low, high]) => high - low);
  const span = (end) => Math.hypot((x[end] - x[end ^ 1]) / width, (y[end] - y[end ^ 1]) / height);
  const drawn = (ends) => inPairs(ends.filter((_, end) => !projected || span(end) <= LONGEST_FLATTENED_EDGE));
  return {
    name: "Cut edge",
    mode: "lines",
    x: drawn(x),
    y: drawn(y),
    hoverinfo: "skip",
    legendrank: 1,
    opacity: projected ? 0.35 : 1,
    line: { color: colour("ink"), width: 1 },
  };
}

function answeredTraces({ x, y, rows, ids, labels }, classes, groups) {
  const size = labels.length > 600 ? 5 : MARK_SIZE;
  return groups.names.map((name, group) => {
    const own = [...labels.keys()].filter((at) => groups.of(labels[at]) === group);
    return {
      name,
      mode: "markers",
      x: own.map((at) => x[at]),
      y: own.map((at) => y[at]),
      customdata: own.map((at) => rows[at]),
      text: own.map((at) => `Item ${plain(ids[at])}: ${plain(classes[labels[at]])}`),
      hoverinfo: "text",
      marker: { ...groups.styles[group], size, line: { color: colour("surface"), width: 0.5 } },
    };
  });
}

function loopTrace({ x, y, rows, ids }) {
  const closed = (values) => [...values, values[0]];
  return {
    name: "Chosen loop",
    mode: "lines+markers",
    x: closed(x),
    y: closed(y),
    customdata: closed(rows),
    text: closed(ids).map((id) => `Item ${plain(id)}, on the loop`),
    hoverinfo: "text",
    line: { color: colour("chosen"), width: 3 },
    marker: { color: colour("surface"), size: MARK_SIZE, line: { color: colour("chosen"), width: 2 } },
  };
}

/** Inferred regions, answered items, the cut or a class's outline, and a chosen loop. */
export function mapFigure({ regions, answers, classes: all, positive_class: positive, outlines }, loop) {
  const classes = answers.sides ?? all;
  const groups = groupsOf(classes, positive, Boolean(answers.sides));
  const { backdrop } = regions;
  const data = [
    ...(regions.regions ? [regionTrace(regions, groups)] : []),
    {
      name: "Pool",
      mode: "markers",
      x: backdrop.x,
      y: backdrop.y,
      customdata: backdrop.rows,
      hoverinfo: "none",
      legendrank: 1,
      marker: { color: colour("muted"), size: backdrop.x.length > 500 ? 2.5 : 4, opacity: 0.35 },
    },
    outlines && regions.regions ? outlineTrace(regions, classes.indexOf(positive)) : cutTrace(answers.cut, regions),
    ...answeredTraces(answers.answered, classes, groups),
    ...(loop ? [loopTrace(loop)] : []),
  ];
  const { x, y, ids, labels } = answers.answered;
  const table = () => [
    ["Series", "x", "y", "Id", "Label"],
    ...ids.map((id, at) => ["Labeled", x[at], y[at], id, classes[labels[at]]]),
    ...answers.cut.x.map((end, at) => [`Cut edge ${1 + (at >> 1)}`, end, answers.cut.y[at], "", ""]),
    ...backdrop.x.map((place, at) => ["Pool", place, backdrop.y[at], "", ""]),
  ];
  return { data, layout: mapLayout(regions), table };
}

function mapLayout({ frame, projected }) {
  const shape = (frame.x[1] - frame.x[0]) / (frame.y[1] - frame.y[0]);
  const trueToShape = !projected && Math.max(shape, 1 / shape) <= WIDEST_TRUE_SHAPE;
  return {
    xaxis: { visible: false, range: [...frame.x] },
    yaxis: { visible: false, range: [...frame.y], ...(trueToShape && { scaleanchor: "x" }) },
    margin: { l: 0, r: 0, t: 0, b: 0 },
  };
}

/** The pool, with pieces of a boundary or an island lit up. Each of `lit` has rows by side. */
export function examplesFigure({ backdrop, places, classes, ...map }, lit) {
  const few = classes.length <= CLASS_STYLES;
  const at = (rows) => ({
    x: rows.map((row) => places[row]?.[0]),
    y: rows.map((row) => places[row]?.[1]),
    customdata: rows,
  });
  const tints = classes.map((_, label) => (few ? classStyle(label).color : colour("muted")));
  const pool = [...new Set(tints)].map((color) => {
    const own = (values) => values.filter((_, item) => tints[backdrop.labels[item]] === color);
    const marker = { color, size: backdrop.x.length > 1000 ? 4 : 5, opacity: 0.25 };
    const points = { x: own(backdrop.x), y: own(backdrop.y), customdata: own(backdrop.rows) };
    return { mode: "markers", ...points, hoverinfo: "none", marker };
  });
  const [{ classes: labels, island, sides }] = lit;
  const pairs = lit.flatMap((each) => each.pairs ?? []);
  const marks = labels.map((label, side) => ({
    name: classes[label],
    mode: "markers",
    ...at([...lit.flatMap((each) => each.sides[side]), ...pairs.map((pair) => pair[side])]),
    hoverinfo: "none",
    marker: { ...classStyle(few ? label : side), size: MARK_SIZE, line: { color: colour("surface"), width: 0.5 } },
  }));
  const rings = {
    name: island ? "Island" : "Closest pair",
    mode: "markers",
    ...at(island ? sides[0] : pairs.flat()),
    hoverinfo: "skip",
    marker: { symbol: "circle-open", size: island ? 18 : 12, color: colour("ink") },
  };
  return { data: [...pool, ...marks, rings], layout: mapLayout(map) };
}
