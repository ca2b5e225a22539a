// Drawing with plotly.js: the page's colours, text that stays text, and zoom that outlives redraws.

import { save } from "./saving.js";

const CLASS_SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross", "x", "star"];
export const CLASS_STYLES = CLASS_SYMBOLS.length;

const GLYPHS = {
  circle: "●",
  square: "■",
  diamond: "◆",
  "triangle-up": "▲",
  cross: "✚",
  x: "✖",
  star: "★",
  "circle-open": "○",
};
const LINE_STYLES = { dash: "dashed", dot: "dotted" };
const CONFIG = { displayModeBar: false, doubleClick: false, showTips: false };
const touch = matchMedia("(pointer: coarse)");
const charts = new Map();
const unplotted = new Map();
const due = new Set();
let timer;

const token = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
export const colour = (name) => token(`--chart-${name}`);

export function classStyle(index) {
  return { color: token(`--class-${index}`), symbol: CLASS_SYMBOLS[index] };
}

/** Plotly reads tags and entities in every label, so users' text goes through this. */
export function plain(text, longest = 40) {
  const letters = [...String(text)];
  const short = letters.length > longest ? `${letters.slice(0, longest - 1).join("")}…` : text;
  return String(short).replace(/[&<>%]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

const whole = (count) => count.toLocaleString("en");
export const brief = (value) => String(Number(value.toPrecision(3)));
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Separate line segments as one trace's coordinates. */
export const inPairs = (ends) => ends.flatMap((end, at) => (at % 2 ? [end, null] : [end]));

export function axis(title, more = {}) {
  const lines = { gridcolor: colour("grid"), linecolor: colour("grid"), zeroline: false };
  return { title: { text: title, standoff: 6, font: { size: 12 } }, automargin: true, ...lines, ...more };
}

/** An axis of whole numbers from 0. */
export function countAxis(title, most) {
  const top = Math.max(most, 1);
  return axis(title, { range: [-0.06 * top, 1.1 * top], ...(top < 6 && { dtick: 1 }) });
}

export function upright(x, dash = "dot") {
  const line = { color: colour("muted"), width: 1, dash };
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line };
}

export function remark(text, place = {}) {
  const centred = { xref: "paper", yref: "paper", x: 0.5, y: 0.5 };
  return { text, showarrow: false, font: { color: colour("muted") }, ...centred, ...place };
}

export function emptyFigure(why) {
  const hidden = { visible: false, fixedrange: true };
  const annotations = [remark(why, { font: { size: 13, color: colour("muted") } })];
  const layout = { xaxis: hidden, yaxis: { ...hidden }, annotations, paper_bgcolor: colour("grid") };
  return { data: [], layout };
}

/**
 * Draw `figure()`, which gives `{data, layout}`, into a `.plot` element.
 * It may also give `table()`, the rows of its CSV file, where those are not its traces' points.
 * It is called again when the size or the colour scheme changes.
 */
export function draw(element, figure, onClick, onHover) {
  if (!charts.has(element)) charts.set(element, new Chart(element));
  Object.assign(charts.get(element), { figure, onClick, onHover }).redraw();
}

/** For a chart that the page draws itself: what its "Save" menu saves, given its `<figure>`. */
export function saveAs(id, figure) {
  unplotted.set(id, figure);
}

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".save[open]")) {
    if (!menu.firstElementChild.contains(target)) menu.open = false;
  }
  const format = target.closest("[data-save]")?.dataset.save;
  if (!format) return;
  const { id, title } = target.closest(".save").dataset;
  const chart = charts.get(document.getElementById(`plot-${id}`));
  const project = document.querySelector("h1").textContent.trim();
  // Which class, and which moment of the history, the chart is of.
  const notes = target.closest("section").querySelectorAll("[data-subject]:not([hidden])");
  const about = [project, ...new Set([...notes].map((note) => note.textContent))].join(" · ");
  const figure = () => chart?.inView() ?? unplotted.get(id)(target.closest("figure"));
  save(figure, format, { stem: `${project}-${id}`, title, about, plain });
});

/** One chart at a time, so that the page answers keys and clicks in between. */
function paintNext() {
  const [chart] = due;
  due.delete(chart);
  timer = due.size ? setTimeout(paintNext) : undefined;
  chart.paint();
}

class Chart {
  constructor(element) {
    this.element = element;
    this.buttons = element.closest("figure").querySelectorAll("[data-zoom]");
    for (const button of this.buttons) {
      button.addEventListener("click", () => this.zoomBy(Number(button.dataset.zoom)));
    }
    element.addEventListener("pointerdown", () => this.holdStill());
    new ResizeObserver(() => {
      const { width, height } = this.size ?? {};
      if (element.clientWidth !== width || element.clientHeight !== height) this.redraw();
    }).observe(element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  /** A redraw would cancel a drag, so it waits for the end of one. */
  holdStill() {
    this.held = true;
    const done = new AbortController();
    const release = () => {
      done.abort();
      setTimeout(() => {
        this.held = false;
        if (this.waiting) this.redraw();
      });
    };
    for (const end of ["pointerup", "pointercancel"]) {
      window.addEventListener(end, release, { signal: done.signal });
    }
  }

  redraw() {
    this.element.ariaBusy = true;
    due.add(this);
    timer ??= setTimeout(paintNext);
  }

  async paint() {
    this.waiting = this.held;
    if (this.held) return;
    if (this.element.clientWidth) await this.plot();
    this.element.ariaBusy = due.has(this);
  }

  /** The figure as it is zoomed. */
  inView() {
    const figure = this.figure();
    if (!figure.data.length) this.zoom = undefined;
    for (const name of this.zoom ? ["xaxis", "yaxis"] : []) {
      figure.layout[name] = { ...figure.layout[name], range: [...this.zoom[name]] };
    }
    return figure;
  }

  async plot() {
    const { data, layout } = this.inView();
    const { element, zoom } = this;
    element.previousElementSibling.replaceChildren(...legendOf(data));
    element.closest("figure").querySelector(".save").hidden = !data.length;
    for (const button of this.buttons) {
      button.hidden = button.dataset.zoom === "0" ? !zoom : !data.length;
    }
    // On a touch screen a drag scrolls the page, until the chart is zoomed.
    const dragmode = touch.matches ? Boolean(zoom) && "pan" : "zoom";
    const size = (this.size = { width: element.clientWidth, height: element.clientHeight });
    const wanted = [data, { ...pageLayout(), dragmode, ...size, ...layout }];
    const text = JSON.stringify(wanted);
    if (text === this.drawn) return;
    this.drawn = text;
    await Plotly.react(element, ...wanted, CONFIG);
    if (!this.listening) this.listen();
  }

  listen() {
    this.listening = true;
    this.element.on("plotly_click", ({ points }) => this.onClick?.(points[0].customdata));
    this.element.on("plotly_hover", ({ points }) => this.onHover?.(points[0]));
    this.element.on("plotly_unhover", () => this.onHover?.());
    this.element.on("plotly_relayout", (change) => {
      if (Object.keys(change).some((key) => key.includes(".range"))) this.zoomBy(1);
    });
  }

  /** Scale the view about its centre. A factor of 0 shows everything again. */
  zoomBy(factor) {
    const scaled = (name) => {
      const [low, high] = this.element.layout[name].range;
      const [centre, half] = [(low + high) / 2, (factor * (high - low)) / 2];
      return [centre - half, centre + half];
    };
    this.zoom = factor ? { xaxis: scaled("xaxis"), yaxis: scaled("yaxis") } : undefined;
    this.drawn = undefined;
    this.redraw();
  }
}

/** A key for each named trace. It is markup, because plotly's own squeezes the plot as it wraps. */
function legendOf(data) {
  const named = data.filter((trace) => trace.name && trace.x.length);
  named.sort((one, other) => (one.legendrank ?? 0) - (other.legendrank ?? 0));
  return named.map(({ name, mode, marker, line }) => {
    const [entry, key, text] = ["span", "i", "bdi"].map((tag) => document.createElement(tag));
    if (mode.startsWith("lines")) {
      key.style.cssText = `width: 1rem; border-top: 2px ${LINE_STYLES[line.dash] ?? "solid"} ${line.color}`;
    } else {
      key.textContent = GLYPHS[marker.symbol] ?? "•";
      Object.assign(key.style, { color: marker.color, opacity: marker.opacity });
    }
    key.ariaHidden = true;
    text.textContent = name;
    entry.append(key, text);
    return entry;
  });
}

function pageLayout() {
  const family = getComputedStyle(document.body).fontFamily;
  return {
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family, size: 11, color: colour("muted") },
    margin: { l: 8, r: 8, t: 8, b: 8 },
    hovermode: "closest",
    hoverlabel: {
      bgcolor: colour("surface"),
      bordercolor: colour("muted"),
      font: { family, color: colour("ink") },
    },
    showlegend: false,
  };
}
